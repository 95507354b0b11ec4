"""Loads the installed plugin as Hermes does, and raises its hooks in the order and on the threads of Hermes's source."""

import contextvars
import importlib.util
import json
import os
import subprocess
import sys
import threading
import types
import uuid
from concurrent.futures import ThreadPoolExecutor

HOOKS = {"on_session_start", "pre_llm_call", "pre_tool_call", "transform_llm_output", "on_session_end"}
OWN_COMMANDS = {"undo", "rollback"}
TURN = contextvars.ContextVar("turn", default=None)
DIRECTORY = contextvars.ContextVar("directory", default=None)

sys.modules["agent"] = types.ModuleType("agent")
sys.modules["agent.relay_runtime"] = types.SimpleNamespace(current_turn=TURN.get)
sys.modules["agent.runtime_cwd"] = types.SimpleNamespace(resolve_agent_cwd=lambda: DIRECTORY.get() or os.getcwd())


class Hermes:
    def __init__(self):
        self.hooks, self.tools, self.commands, self.sessions = {}, {}, {}, set()
        folder = os.path.expanduser("~/.hermes/plugins/epochfs")
        spec = importlib.util.spec_from_file_location("hermes_plugins.epochfs", f"{folder}/__init__.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        module.register(self)

    def register_hook(self, name, callback):
        assert name in HOOKS
        self.hooks[name] = callback

    def register_tool(self, name, toolset, schema, handler):
        assert schema["name"] == name and schema["parameters"]["type"] == "object"
        self.tools[name] = handler

    def register_command(self, name, handler, description=""):
        assert name not in OWN_COMMANDS
        self.commands[name] = handler

    def raise_hook(self, name, **fields):
        callback, context = self.hooks.get(name), contextvars.copy_context()
        fields["telemetry_schema_version"] = "hermes.observer.v1"
        with ThreadPoolExecutor() as worker:
            return callback and worker.submit(context.run, callback, **fields).result()

    def turn(self, *arguments, directory=None, **options):
        record = types.SimpleNamespace(closed=False)
        context = contextvars.copy_context()
        context.run(TURN.set, record)
        context.run(DIRECTORY.set, directory)
        try:
            return context.run(self.loop, *arguments, **options)
        finally:
            record.closed = True

    def loop(self, prompt, *scripts, session="chat", parent=None, fails=False, compressed=None):
        """A script is a shell command, or a function that stands for a tool. Returns the context and the reply."""
        who = {"session_id": session, "model": "none", "platform": "cli" if parent in (None, session) else "subagent"}
        ids = {"turn_id": str(uuid.uuid4()), "task_id": "task"}
        if session not in self.sessions:
            self.raise_hook("on_session_start", **who)
        self.sessions |= {session, compressed}
        context = self.raise_hook(
            "pre_llm_call", **who, **ids, user_message=prompt, conversation_history=[], parent_session_id=parent
        )
        who["session_id"] = compressed or session
        for script in scripts:
            if callable(script):
                script()
                continue
            fields = {"tool_name": "terminal", "args": {"command": script}, "session_id": who["session_id"]}
            assert self.raise_hook("pre_tool_call", **fields, **ids) is None
            subprocess.run(script, shell=True, check=True, cwd=DIRECTORY.get())
        if fails:
            return None
        reply = self.raise_hook("transform_llm_output", **who, response_text="Done.") or "Done."
        self.raise_hook("on_session_end", **who, **ids, completed=True, interrupted=False)
        return {"context": context and context["context"], "reply": reply}

    def delegate(self, script):
        """Returns once a subagent of `chat` has begun in the background."""
        begun = threading.Event()
        options = {"session": "sub", "parent": "chat"}
        threading.Thread(target=self.turn, args=("Help", begun.set, script), kwargs=options).start()
        begun.wait()

    def tool(self, tool, **arguments):
        return json.loads(self.tools[f"epochfs_{tool}"](arguments, task_id="task"))


hermes = Hermes()
for line in sys.stdin:
    print(json.dumps(eval(line)), flush=True)
