/** One answer of the scripted model, in each API that a harness speaks. */
import { randomUUID } from 'node:crypto';

export type Step = { text: string } | { id: string; name: string; namespace?: string; input: object };

function anthropic(step: Step) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const message = { id: `msg_${randomUUID()}`, type: 'message', role: 'assistant', model: 'scripted', usage };
  const [block, delta, reason] =
    'text' in step
      ? [{ type: 'text', text: '' }, { type: 'text_delta', text: step.text }, 'end_turn']
      : [
          { type: 'tool_use', id: step.id, name: step.name, input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(step.input) },
          'tool_use',
        ];
  return [
    { type: 'message_start', message: { ...message, content: [] } },
    { type: 'content_block_start', index: 0, content_block: block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: reason }, usage },
    { type: 'message_stop' },
  ];
}

function responses(step: Step) {
  const id = `resp_${randomUUID()}`;
  const item =
    'text' in step
      ? { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: step.text }] }
      : {
          type: 'function_call',
          call_id: step.id,
          namespace: step.namespace,
          name: step.name,
          arguments: JSON.stringify(step.input),
        };
  const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
  return [
    { type: 'response.created', response: { id } },
    { type: 'response.output_item.done', item },
    { type: 'response.completed', response: { id, usage } },
  ];
}

function chatCompletions(step: Step) {
  const chunk = { id: randomUUID(), object: 'chat.completion.chunk', created: 1, model: 'scripted' };
  const call = 'text' in step ? undefined : { name: step.name, arguments: JSON.stringify(step.input) };
  const delta =
    'text' in step
      ? { content: step.text }
      : { tool_calls: [{ index: 0, id: step.id, type: 'function', function: call }] };
  const usage = { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 };
  return [
    { ...chunk, choices: [{ index: 0, delta: { role: 'assistant', ...delta }, finish_reason: null }] },
    { ...chunk, choices: [{ index: 0, delta: {}, finish_reason: call ? 'tool_calls' : 'stop' }], usage },
    '[DONE]',
  ];
}

function gemini(step: Step) {
  const part = 'text' in step ? step : { functionCall: { id: step.id, name: step.name, args: step.input } };
  const usageMetadata = { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 };
  return [
    { candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }], usageMetadata },
  ];
}

export const DIALECTS: { path: RegExp; streams: boolean; events(step: Step): (object | string)[] }[] = [
  { path: /\/messages(\?|$)/, streams: true, events: anthropic },
  { path: /\/responses$/, streams: true, events: responses },
  { path: /\/chat\/completions$/, streams: true, events: chatCompletions },
  { path: /:streamGenerateContent/, streams: true, events: gemini },
  { path: /:generateContent/, streams: false, events: gemini },
];
