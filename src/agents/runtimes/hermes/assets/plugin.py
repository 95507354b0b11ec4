"""Checkpoints around each turn of Hermes. Written by `epochfs plugin install`, which replaces any edit.

All the work is done by `epochfs hook hermes`. This file passes events on, and never raises into Hermes.
"""

import json
import logging
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any, Callable, Dict, Optional

HERE = Path(__file__).absolute().parent
# Hermes gives up on a hook after 30 seconds, and then blocks the tool.
HOOK_SECONDS = 14
TOOL_SECONDS = 300
WRITING_TOOLS = {"write_file", "patch", "terminal", "process", "execute_code"}

logger = logging.getLogger(__name__)


def session_variable(name: str) -> str:
    """The gateway serves many chats in one process, and keeps these for each."""
    try:
        from gateway.session_context import get_session_env
    except ImportError:
        return os.environ.get(name, "")
    return get_session_env(name)


def agent_directory() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("TERMINAL_CWD") or "."))


class Plugin:
    def __init__(self, setup: Dict[str, Any]) -> None:
        self.setup = setup
        self.started: set = set()
        # Where each session's open turn is recorded.
        self.turns: Dict[str, str] = {}
        self.parents: Dict[str, str] = {}
        # The latest session of each chat, since a command is told of none.
        self.latest: Dict[str, str] = {}
        self.told: Dict[str, str] = {}
        self.unshown: Dict[str, str] = {}

    def send(self, kind: str, session: str, timeout: int = HOOK_SECONDS, **fields: Any) -> Dict[str, Any]:
        try:
            event = {"type": kind, "session": session, "pid": os.getpid(), **fields}
            event["directory"] = event.get("directory") or agent_directory()
            done = subprocess.run(
                self.setup["command"],
                input=json.dumps(event, default=str),
                capture_output=True,
                encoding="utf-8",
                timeout=timeout,
                cwd="/",
                env={**os.environ, "HERMES_HOME": str(HERE.parent.parent)},
            )
            if done.returncode != 0:
                raise RuntimeError(done.stderr.strip()[-500:])
            return json.loads(done.stdout)
        except Exception as error:
            hint = "If it has moved, run `epochfs plugin install --runtime hermes` again."
            return {"notice": f"epochfs could not be run: {error}. {hint}"}

    def report(self, kind: str, session: str, **fields: Any) -> Dict[str, Any]:
        """A notice goes to the log at once, and to the user with the next reply."""
        reply = self.send(kind, session, **fields)
        notice = reply.get("notice")
        if notice and notice != self.told.get(session):
            logger.warning("%s", notice)
            self.told[session] = self.unshown[session] = notice
        return reply

    def start_session(self, session_id: str) -> None:
        if session_id not in self.started:
            self.started.add(session_id)
            self.report("session-start", session_id)

    def on_session_start(self, session_id: str = "", platform: str = "", **_: Any) -> None:
        if session_id and platform != "subagent":
            self.start_session(session_id)

    def pre_llm_call(
        self,
        session_id: str = "",
        user_message: Any = "",
        turn_id: Any = None,
        platform: str = "",
        parent_session_id: Optional[str] = None,
        **_: Any,
    ) -> Optional[Dict[str, str]]:
        # A session that goes on after compression has a parent too, and is no subagent.
        if platform == "subagent":
            self.parents[session_id] = self.parents.get(parent_session_id, parent_session_id)
        if platform == "subagent" or not session_id:
            return None
        self.latest[session_variable("HERMES_SESSION_KEY")] = session_id
        self.start_session(session_id)
        if isinstance(user_message, list):
            user_message = " ".join(part.get("text", "") for part in user_message if isinstance(part, dict))
        turn = str(turn_id) if turn_id else None
        reply = self.report("turn-start", session_id, prompt=str(user_message or "")[:2000], turnId=turn)
        if reply.get("checkpoint"):
            self.turns[session_id] = reply["directory"]
            self.parents[turn] = session_id
        return {"context": reply["context"]} if reply.get("context") else None

    def owner(self, session_id: str, turn_id: Any = None) -> str:
        """The session whose turn this is. Compression gives a conversation a new id in the middle of one."""
        return (turn_id and self.parents.get(str(turn_id))) or self.parents.get(session_id) or session_id

    def pre_tool_call(self, tool_name: str = "", session_id: str = "", turn_id: Any = None, **_: Any) -> None:
        session = self.owner(session_id, turn_id)
        if tool_name in WRITING_TOOLS and session in self.turns:
            self.report("before-tool", session, directory=self.turns[session], tool=tool_name)

    def transform_llm_output(self, response_text: str = "", session_id: str = "", **_: Any) -> Optional[str]:
        notice = self.unshown.pop(session_id, None)
        return f"{response_text}\n\n{notice}" if notice else None

    def on_session_end(self, session_id: str = "", turn_id: Any = None, completed: Any = False, **_: Any) -> None:
        """Hermes calls this at the end of every turn."""
        session = self.parents.pop(str(turn_id), session_id)
        directory = self.turns.pop(session, None)
        if directory:
            self.report("turn-end", session, directory=directory, success=bool(completed))

    def command(self, name: str) -> Callable[[str], str]:
        def run(words: str = "") -> str:
            chat = session_variable("HERMES_SESSION_KEY")
            session = session_variable("HERMES_SESSION_ID") or self.latest.get(chat)
            if not session:
                return f"epochfs: cannot {name}: this conversation has had no turn yet."
            if session in self.turns:
                return f"epochfs: cannot {name}: the agent is at work. Next: stop it, or wait."
            return self.send(name, session, prompt=words or "").get("notice", "")

        return run

    def tool(self, name: str) -> Callable[..., str]:
        def run(arguments: Any, session_id: str = "", **_: Any) -> str:
            session = self.owner(session_id or session_variable("HERMES_SESSION_ID")) or None
            reply = self.send("tool", session, TOOL_SECONDS, tool=name, arguments=arguments)
            return reply.get("text") or json.dumps({"error": reply.get("notice")})

        return run


def register(ctx: Any) -> None:
    setup = json.loads((HERE / "setup.json").read_text(encoding="utf-8"))
    plugin = Plugin(setup)
    # Uninstalling removes only what was installed, and this would keep the folder.
    shutil.rmtree(HERE / "__pycache__", ignore_errors=True)
    for hook in setup["hooks"]:
        ctx.register_hook(hook, getattr(plugin, hook))
    # Hermes has an /undo of its own, for the conversation.
    for name, description in setup["commands"].items():
        ctx.register_command(f"{name}-files", plugin.command(name), description=description)
    for schema in setup["tools"]:
        ctx.register_tool(name=schema["name"], toolset="epochfs", schema=schema, handler=plugin.tool(schema["name"]))
