"""clients.py TEST LAUNCHER SAMPLE: drives the debugger as an editor does, through dap-python, or as a terminal does."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

from dap import Client, events, responses

LAUNCHER, SAMPLE = sys.argv[2:]
SOURCE = Path(__file__).with_name("sample.hip")
LINES = {line.split("// @")[-1]: number for number, line in enumerate(SOURCE.read_text().splitlines(), 1)}


def adapter():
    return subprocess.Popen([LAUNCHER, "debug", "--dap"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)


def editor():
    process, client, inbox, output = adapter(), Client("rosehip"), [], []
    # The library checks each body against its kind of response, and cannot take one that has nothing in it.
    check_response = client.handler.handle_response
    client.handler.handle_response = lambda it: check_response(it) if it.body or not it.success else it

    def await_(kind):
        process.stdin.write(client.send())
        while True:
            while not inbox:
                data = process.stdout.read(1 << 16)
                assert data, "the adapter has ended"
                inbox.extend(client.receive(data))
            message = inbox.pop(0)
            assert getattr(message, "success", True), message
            if isinstance(message, events.OutputEvent):
                output.append(message.output)
            if isinstance(message, kind):
                return message

    def stop(reason):
        stopped = await_(events.StoppedEvent)
        assert stopped.reason == reason, stopped
        client.stack_trace(stopped.threadId)
        return stopped.threadId, await_(responses.StackTraceResponse).stackFrames

    def children(reference):
        client.variables(reference)
        return {variable.name: variable for variable in await_(responses.VariablesResponse).variables}

    def locals_of(frame):
        client.scopes(frame.id)
        reference = await_(responses.ScopesResponse).scopes[0].variablesReference
        return reference, children(reference)

    def evaluate(expression, frame):
        client.evaluate(expression, frame.id, context="repl")
        return await_(responses.EvaluateResponse).result

    await_(events.InitializedEvent)
    client.send_request("launch", {"program": SAMPLE, "args": ["flow"], "arch": "gfx1100"})
    wanted = [{"line": LINES["if"], "condition": "i == 37"}, {"line": LINES["host"]}]
    client.set_breakpoints({"path": str(SOURCE)}, wanted)
    assert [it.verified for it in await_(responses.SetBreakpointsResponse).breakpoints] == [True, False]
    client.configuration_done()
    wave, [frame] = stop("breakpoint")
    assert (frame.name, frame.line, frame.source.path) == ("flow", LINES["if"], str(SOURCE))
    client.threads()
    names = {thread.id: thread.name for thread in await_(responses.ThreadsResponse).threads}
    assert names[wave] == "block (0, 0, 0), wave 1, thread (37, 0, 0)" and len(names) >= 3, names
    _, variables = locals_of(frame)
    assert (variables["i"].value, variables["i"].type, variables["tile"].indexedVariables) == ("37", "int", 128)
    assert children(variables["tile"].variablesReference)["[90]"].value == "90"
    assert evaluate("i * 2", frame) == "74"
    assert "thread (90, 0, 0)" in evaluate("who-wrote tile[90]", frame)

    client.next(wave)
    assert stop("step")[1][0].line == LINES["odd"]
    client.step_in(wave)
    assert [(it.name, it.line) for it in stop("step")[1]] == [("twice", LINES["twice"]), ("flow", LINES["odd"])]
    client.step_out(wave)
    stop("step")
    client.next(wave)
    assert locals_of(stop("step")[1][0])[1]["sum"].value == "180"
    client.step_back(wave)
    [frame] = stop("step")[1]
    assert (frame.line, locals_of(frame)[1]["sum"].value) == (LINES["odd"], "0")
    client.next(wave)
    reference, _ = locals_of(stop("step")[1][0])

    client.set_variable(reference, "i", "5")
    assert await_(responses.SetVariableResponse).value == "5"
    client.data_breakpoint_info(name="sum", variables_reference=reference)
    client.set_data_breakpoints([{"dataId": await_(responses.DataBreakpointInfoResponse).dataId}])
    client.continue_(wave)
    assert stop("data breakpoint")[1][0].line == LINES["body"]
    client.set_data_breakpoints([])
    client.set_breakpoints({"path": str(SOURCE)}, [])
    client.continue_(wave)
    assert await_(events.ExitedEvent).exitCode == 0
    assert "out[1] = 253, out[5] = 181\n" in output, output
    client.disconnect()
    process.stdin.write(client.send())
    assert process.wait() == 0


def malformed():
    def framed(body):
        return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)

    def request(command, arguments):
        return framed(json.dumps({"seq": 1, "type": "request", "command": command, "arguments": arguments}).encode())

    bad = [
        framed(b"{not json"),
        framed(b"[" * 10000),
        framed(b'"\xff"'),
        framed(b"[1]"),
        framed(b'{"type": "request"}'),
        b"Content-Length: many\r\n\r\n",
        b"Content-Length: 99999999999999\r\n\r\n",
        request("dance", {}),
        request("launch", 7),
        request("launch", {"program": "/no/such/program"}),
        request("launch", {"program": SAMPLE, "flags": ["--gpus", "none"]}),
        request("setBreakpoints", {"source": {"path": "a.hip"}, "breakpoints": [{"line": -1}]}),
        request("stackTrace", {"threadId": 99}),
        request("variables", {"variablesReference": 0}),
        request("evaluate", {"expression": "1 +"}),
        request("next", {"threadId": 1}),
    ]
    output = adapter().communicate(b"".join(bad) + request("threads", {}))[0]
    answers = [json.loads(part.split(b"\r\n\r\n")[1]) for part in output.split(b"Content-Length: ") if b"\r\n" in part]
    assert [answer["success"] for answer in answers] == [False] * len(bad) + [True], answers
    assert all(answer["message"] for answer in answers[:-1])


def terminal():
    environment = os.environ | {"TERM": "xterm", "XDG_CACHE_HOME": os.environ["ROSEHIP_CACHE"]}
    (Path(environment["XDG_CACHE_HOME"]) / "rosehip").mkdir()

    def session(*exchanges):
        child, keyboard = pty.fork()
        if child == 0:
            os.execve(LAUNCHER, [LAUNCHER, "debug", SAMPLE, "endless"], environment)
        for keys, *awaited in [("", "(rosehip) "), *exchanges]:
            os.write(keyboard, keys.encode())
            screen = b""
            for text in awaited:
                while text.encode() not in screen:
                    screen += os.read(keyboard, 4096)
                screen = screen.split(text.encode(), 1)[1]
        os.write(keyboard, b"quit\n")
        assert os.waitpid(child, 0)[1] == 0

    session(
        ("tbr\t endl\t\n", "Temporary breakpoint 1 at", "(rosehip) "),
        ("run\n", "Temporary breakpoint 1, endless", "(rosehip) "),
        ("next\n", "spinning", "(rosehip) "),
        ("print roun\t + 40\n", "$1 = 40", "(rosehip) "),
        ("\n", "$2 = 40", "(rosehip) "),
        ("half a line\x03", "Quit", "(rosehip) "),
        ("continue\n", "spinning"),
        ("\x03", "interrupted.", "(rosehip) "),
        ("echo re\\nmembered\\n\n", "re\r\nmembered", "(rosehip) "),
    )
    session(("\x1b[A\x1b[A\n", "re\r\nmembered", "(rosehip) "))


{"editor": editor, "malformed": malformed, "terminal": terminal}[sys.argv[1]]()
