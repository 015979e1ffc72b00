"""Claude Code."""

from rra.agents.clients.client import ASK, LONGEST_CALL, ONLY_RRA, Report, Start, json_lines
from rra.agents.room import Room
from rra.records.usage import RoleUsage


class Claude:
    provider = "anthropic"
    knows_cost = True

    def start(self, room: Room, dollars: float | None) -> Start:
        arguments = [
            *("-p", f"{ASK} {ONLY_RRA}", "--output-format", "stream-json", "--verbose"),
            *("--tools", "Bash,Read,Write,Edit", "--strict-mcp-config", "--disable-slash-commands"),
            *("--permission-mode", "acceptEdits", "--no-session-persistence"),
            *("--allowedTools", *(f"Bash({each}:*)" for each in room.commands)),
            *(() if dollars is None else ("--max-budget-usd", f"{max(dollars, 1e-6):.6f}")),
        ]
        env = {
            "BASH_DEFAULT_TIMEOUT_MS": str(LONGEST_CALL * 1000),
            "BASH_MAX_TIMEOUT_MS": str(LONGEST_CALL * 1000),
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            # It would send any file that a stranger's text in the brief names as `@path`.
            "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
            "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1",
            "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
        }
        return Start(arguments, env)

    def report(self, role: str, output: str) -> Report:
        events = list(json_lines(output))
        results = [each for each in events if each.get("type") == "result"]
        if not results:
            return Report()
        result = results[-1]
        messages = (each["message"] for each in events if each.get("type") == "assistant")
        models = list({each["id"]: each["model"] for each in messages}.values())
        usage = [
            RoleUsage(
                role=role,
                model=f"{self.provider}:{model}",
                requests=max(1, models.count(model.partition("[")[0])),  # as in NAME[1m]
                input_tokens=used["inputTokens"],
                output_tokens=used["outputTokens"],
                cache_read_tokens=used["cacheReadInputTokens"],
                cache_write_tokens=used["cacheCreationInputTokens"],
                cost=used["costUSD"],
            )
            for model, used in result["modelUsage"].items()
        ]
        said = " ".join(result.get("errors") or [result.get("result") or ""])
        is_out_of_money = result["subtype"] == "error_max_budget_usd"
        return Report(usage, said if result["is_error"] else None, is_out_of_money)
