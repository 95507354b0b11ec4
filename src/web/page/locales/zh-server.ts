/** What the server says, in Chinese: a sentence for each code, and closer ones for the messages that the page often meets. */
import type { ErrorCode } from '../../../system/errors.js';
import type { HttpCode } from '../../failures.js';

const CODES: Record<ErrorCode | HttpCode, string> = {
  INVALID_ARGUMENT: '输入的内容无效，或超出了限制。',
  INVALID_PATH: '此路径不能用于这项操作。',
  INVALID_CONFIG: '设置文件有误。请运行 epochfs config 查看。',
  WORKSPACE_NOT_FOUND: '找不到此工作区或分叉，它可能已被关闭。',
  CHECKPOINT_NOT_FOUND: '找不到所需的检查点或时刻，它可能已被删除。',
  CHECKPOINT_EXISTS: '已有这样的检查点。',
  CHECKPOINT_PINNED: '有检查点已固定。请先取消固定。',
  PROTECTED: '保护规则不允许这项操作。',
  AMBIGUOUS_REF: '有多个检查点与之匹配。',
  HANDOFF_NOT_FOUND: '此检查点没有交接记录。',
  INTEGRITY_FAILED: '交接记录或其文件与摘要不符。',
  INTERRUPTED: '操作被中断。请重试。',
  SESSION_NOT_FOUND: '找不到此会话。',
  SCHEDULE_NOT_FOUND: '找不到此计划。',
  PATH_NOT_FOUND: '在相关的状态中找不到此路径。',
  TURN_OPEN: '还有一轮正在运行。请等待它结束，或停止智能体。',
  CONFLICT: '其他人也改动了这些文件，因此未做任何更改。',
  PREVIEW_OUTDATED: '文件在显示之后又有变化，因此未做任何更改。请重新查看。',
  NOTHING_TO_DO: '没有可撤销或重做的内容。',
  NOT_MOUNTED: '工作区未挂载。请运行 epochfs mount。',
  BUSY: '其他进程正在使用此目录或其中的文件。请先结束它们。',
  MOUNT_FAILED: '挂载或卸载失败。请运行 epochfs doctor。',
  NO_SPACE: '磁盘空间不足，或检查点已达上限。',
  IO_ERROR: '无法读取、写入或移动文件。',
  STORE_DAMAGED: '存储的一部分无法读取。请运行 epochfs fsck。',
  STORE_LOCKED: '另一个进程正在使用存储。',
  STORE_TOO_NEW: '此存储由更新版本的 epochfs 写入。请升级。',
  SERVER_UNAVAILABLE: '工作区的服务进程没有响应。请运行 epochfs status 查看。',
  INTERNAL: 'epochfs 出现内部错误，详情见服务日志。',
  UNAUTHORIZED: '令牌缺失或有误。',
  FORBIDDEN: '请使用 epochfs ui 输出的地址。',
  NO_SUCH_ROUTE: '没有此接口。请刷新页面。',
  TOO_LARGE: '内容过大，无法在此显示。可用 epochfs cat 输出。',
};

const MESSAGES: [RegExp, string][] = [
  [/^the checkpoint name '(.*)' contains a slash.*/s, '检查点名称“$1”不能包含斜杠或反斜杠。'],
  [/^the checkpoint name '(.*)' is reserved.*/s, '“$1”是保留名称，请换一个。'],
  [/^the checkpoint name '(.*)' is longer.*/s, '检查点名称不能超过 255 字节。'],
  [/^checkpoint '(.*)' already exists.*/s, '检查点“$1”已存在，请换一个名称。'],
  [/^that state is the checkpoint '(.*)' already.*/s, '此状态已经是检查点“$1”。'],
  [/^cannot fork into (.*): .*not an empty.*/s, '无法分叉到 $1：它不是空目录。'],
  [/^cannot fork into (.*): its parent does not exist.*/s, '无法分叉到 $1：上级目录不存在。'],
  [/^cannot fork into (.*?): .*/s, '无法分叉到 $1。请选择工作区之外的新目录或空目录。'],
  [/^'@?(.*)' is neither a checkpoint nor a time.*/s, '无法把“$1”理解为时间。'],
  [/^@(.*) is in the future.*/s, '$1 还没有到来。'],
  [/^@(.*) is older than .* earliest moment is (.*) \(.*/s, '$1 早于保留的范围。最早的时刻是 $2。'],
  [/^(.*) has never existed.*/s, '保留的历史中从未有过 $1。请检查路径。'],
  [/^(.*) has no history.*/s, '$1 已被排除，没有历史。'],
  [/^(.*) is outside the workspace.*/s, '$1 不在工作区内。'],
  [/^nothing to undo: turn (\d+) is undone already.*/s, '第 $1 轮已经撤销。'],
  [/^nothing to undo: turn (\d+) changed nothing.*/s, '第 $1 轮没有任何更改。'],
  [/^files that were being worked on have changed \((\d+)\)$/, '正在处理的文件已更改（$1）'],
  [/^untracked files have changed \((\d+)\)$/, '未跟踪的文件已更改（$1）'],
  [/^paths that were not being worked on have changed$/, '其他路径已更改'],
  [/^the recorded commit is gone$/, '记录的提交已不存在'],
  [/^HEAD has moved$/, 'HEAD 已移动'],
  [/^the branch has changed$/, '分支已更改'],
  [/^the tests are stale$/, '测试结果已过时'],
  [/^the tests are stale, since.*/, '有文件被清除，测试结果已过时'],
  [/^no tests were recorded$/, '没有记录测试'],
  [/^the workspace cannot be inspected$/, '无法检查工作区'],
  [/^integrity failed$/, '完整性校验失败'],
];

export function fromServer(message: string, code = ''): string | undefined {
  const known = MESSAGES.find(([pattern]) => pattern.test(message));
  return known ? message.replace(...known) : CODES[code as ErrorCode];
}
