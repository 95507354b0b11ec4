"""Checkpoints around each turn of Hermes. Written by `epochfs plugin install`, which replaces any edit.

All the work is done by `epochfs hook hermes`. This file passes events on, and never raises into Hermes.
"""

import contextvars
import json
import logging
import os
import re
import shutil
import subprocess
import threading
import time
from pathlib import Path
from typing import Any, Callable, Dict, Optional, Set

HERE = Path(__file__).absolute().parent
# Hermes gives up on a hook after 30 seconds, and then blocks the tool.
HOOK_SECONDS = 14
TOOL_SECONDS = 300
CHECK_SECONDS = 0.25
WRITING_TOOLS = {"write_file", "patch", "terminal", "process", "execute_code"}
# How Hermes's own prompts begin: news of a background process or of subagents, and the next round of a goal.
FOLLOW_UP = re.compile(
    r"\[((IMPORTANT: )?(Background|\d+ background) process|ASYNC DELEGATION |Continuing toward your standing goal)"
)

logger = logging.getLogger(__name__)


def session_variable(name: str) -> str:
    """The gateway serves many chats in one process, and keeps these for each."""
    try:
        from gateway.session_context import get_session_env
    except ImportError:
        return os.environ.get(name, "")
    return get_session_env(name)


def agent_directory() -> str:
    """Each session has its own. Hermes knows it only while the session has a turn under way."""
    try:
        from agent.runtime_cwd import resolve_agent_cwd
    except ImportError:
        return os.path.abspath(os.path.expanduser(os.environ.get("TERMINAL_CWD") or "."))
    return os.path.abspath(resolve_agent_cwd())


def hermes_turn() -> Any:
    """Hermes's own record of the calling turn, whose `closed` it sets however the turn ends."""
    try:
        from agent.relay_runtime import current_turn
    except ImportError:
        return None
    return current_turn()


def text_of(message: Any) -> str:
    if isinstance(message, list):
        return " ".join(part.get("text", "") for part in message if isinstance(part, dict))
    return str(message or "")


class Session:
    def __init__(self, name: str) -> None:
        self.name = name
        self.started = False
        # Where its latest turn is recorded.
        self.directory: Optional[str] = None
        # The id of the agent's own run, while that is under way, and those of its subagents' runs.
        self.running: Optional[str] = None
        self.subagents: Set[str] = set()
        self.success = True


class Plugin:
    def __init__(self, setup: Dict[str, Any]) -> None:
        self.setup = setup
        # By Hermes's ids. A subagent's, and the one that compression gives a conversation, lead to the first.
        self.sessions: Dict[str, Session] = {}
        # The session of each run that is under way.
        self.runs: Dict[str, Session] = {}
        # The latest session of each chat, since a command is told of none.
        self.latest: Dict[str, Session] = {}
        self.told: Dict[str, str] = {}
        self.unshown: Dict[str, str] = {}
        # Keeps the edges of turns in order, since runs end on several threads.
        self.lock = threading.RLock()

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

    def session(self, session_id: str) -> Session:
        return self.sessions.setdefault(session_id, Session(session_id))

    def start_session(self, session: Session) -> None:
        if not session.started:
            session.started = True
            self.report("session-start", session.name)

    def on_session_start(self, session_id: str = "", platform: str = "", **_: Any) -> None:
        if session_id and platform != "subagent":
            self.start_session(self.session(session_id))

    def pre_llm_call(
        self,
        session_id: str = "",
        user_message: Any = "",
        turn_id: Any = None,
        platform: str = "",
        parent_session_id: Optional[str] = None,
        **_: Any,
    ) -> Optional[Dict[str, str]]:
        # The review of memories and skills that follows a turn runs under the id of its own parent.
        if not session_id or (session_id == parent_session_id and platform != "subagent"):
            return None
        run = str(turn_id or session_id)
        with self.lock:
            if platform == "subagent":
                self.start_subagent(run, session_id, parent_session_id or "")
                return None
            reply = self.start_turn(run, self.session(session_id), text_of(user_message), turn_id)
        return {"context": reply["context"]} if reply.get("context") else None

    def start_subagent(self, run: str, session_id: str, parent_id: str) -> None:
        session = self.sessions[session_id] = self.session(parent_id)
        session.subagents.add(run)
        self.follow(run, session)

    def start_turn(self, run: str, session: Session, prompt: str, turn_id: Any) -> Dict[str, Any]:
        self.latest[session_variable("HERMES_SESSION_KEY")] = session
        self.start_session(session)
        fields = {"turnId": str(turn_id) if turn_id else None, "resumes": bool(FOLLOW_UP.match(prompt))}
        reply = self.report("turn-start", session.name, prompt=prompt[:2000], **fields)
        if reply.get("checkpoint"):
            self.runs.pop(session.running, None)
            session.directory, session.running = reply["directory"], run
            self.follow(run, session)
        return reply

    def follow(self, run: str, session: Session) -> None:
        """Most failures, and some interruptions, leave Hermes's loop without calling `on_session_end`."""
        self.runs[run] = session
        record = hermes_turn()

        def wait() -> None:
            while run in self.runs and not record.closed:
                time.sleep(CHECK_SECONDS)
            self.end_run(run, False)

        if record is not None:
            threading.Thread(target=contextvars.copy_context().run, args=(wait,), daemon=True).start()

    def end_run(self, run: Optional[str], success: bool) -> None:
        """A turn ends with the last of its runs."""
        with self.lock:
            session = self.runs.pop(run, None)
            if session is None:
                return
            session.subagents.discard(run)
            if run == session.running:
                session.running, session.success = None, success
            elif session.running or session.subagents or not session.directory:
                return
            fields = {"success": session.success, "waiting": bool(session.subagents)}
            self.report("turn-end", session.name, directory=session.directory, **fields)

    def pre_tool_call(self, tool_name: str = "", session_id: str = "", turn_id: Any = None, **_: Any) -> None:
        session = self.runs.get(str(turn_id or session_id))
        if tool_name in WRITING_TOOLS and session and session.directory:
            self.report("before-tool", session.name, directory=session.directory, tool=tool_name)

    def transform_llm_output(self, response_text: str = "", session_id: str = "", **_: Any) -> Optional[str]:
        session = self.sessions.get(session_id)
        notice = session and self.unshown.pop(session.name, None)
        return f"{response_text}\n\n{notice}" if notice else None

    def on_session_end(self, session_id: str = "", turn_id: Any = None, completed: Any = False, **_: Any) -> None:
        """It comes at the end of a run, and without `turn_id` when the user quits during one."""
        run = str(turn_id or session_id)
        if run in self.runs:
            # Compression may have given the conversation a new id.
            self.sessions[session_id] = self.runs[run]
        elif not turn_id:
            run = self.session(session_id).running
        self.end_run(run, bool(completed))

    def calling(self, session_id: str = "") -> Optional[Session]:
        session_id = session_id or session_variable("HERMES_SESSION_ID")
        latest = self.latest.get(session_variable("HERMES_SESSION_KEY"))
        # During a run, an id that is not known yet comes from compression.
        if not session_id or (session_id not in self.sessions and latest and latest.running):
            return latest
        return self.session(session_id)

    def command(self, name: str) -> Callable[[str], str]:
        def run(words: str = "") -> str:
            session = self.calling()
            if not session:
                return f"epochfs: cannot {name}: this conversation has had no turn yet."
            with self.lock:
                if session.running and "force" not in (words or ""):
                    return f"epochfs: cannot {name}: the agent is at work. Next: stop it, or wait, or add --force."
                self.end_run(session.running, False)
                return self.send(name, session.name, directory=session.directory, prompt=words or "").get("notice", "")

        return run

    def tool(self, name: str) -> Callable[..., str]:
        def run(arguments: Any, session_id: str = "", **_: Any) -> str:
            session = self.calling(session_id)
            reply = self.send("tool", session and session.name, TOOL_SECONDS, tool=name, arguments=arguments)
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
