"""Loads the installed plugin as Hermes's documentation says that Hermes does, and raises its hooks in that order."""

import importlib.util
import json
import os
import subprocess
import sys
import uuid

HOOKS = {"on_session_start", "pre_llm_call", "pre_tool_call", "transform_llm_output", "on_session_end"}
OWN_COMMANDS = {"undo", "rollback"}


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
        callback = self.hooks.get(name)
        return callback and callback(**fields, telemetry_schema_version="hermes.observer.v1")

    def turn(self, prompt, *scripts, session="chat", parent=None):
        """A script is a shell command, or a function that stands for a tool. Returns the context and the reply."""
        who = {"session_id": session, "model": "none", "platform": "subagent" if parent else "cli"}
        ids = {"turn_id": str(uuid.uuid4()), "task_id": "task"}
        if session not in self.sessions:
            self.sessions.add(session)
            self.raise_hook("on_session_start", **who)
        context = self.raise_hook(
            "pre_llm_call", **who, **ids, user_message=prompt, conversation_history=[], parent_session_id=parent
        )
        for script in scripts:
            if callable(script):
                script()
                continue
            fields = {"tool_name": "terminal", "args": {"command": script}, "session_id": session}
            assert self.raise_hook("pre_tool_call", **fields, **ids) is None
            subprocess.run(script, shell=True, check=True)
        reply = self.raise_hook("transform_llm_output", **who, response_text="Done.") or "Done."
        self.raise_hook("on_session_end", **who, **ids, completed=True, interrupted=False)
        return {"context": context and context["context"], "reply": reply}

    def tool(self, tool, **arguments):
        return json.loads(self.tools[f"epochfs_{tool}"](arguments, task_id="task"))


hermes = Hermes()
for line in sys.stdin:
    print(json.dumps(eval(line)), flush=True)
