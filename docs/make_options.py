"""Write docs/options.md from the declared options."""

from pathlib import Path

from evaltrack._cli.parser import COMMANDS
from evaltrack._options.declare import declarations, flag


def page() -> str:
    lines = [
        "# Options",
        "",
        "To see one command's options with examples:",
        "",
        "```text",
        "python -m evaltrack run --help",
        "```",
        "",
        "An option is a flag, a key in a study file, a keyword argument (with `_` for `-`) and a",
        "`-P` parameter of `mlflow run`. Those marked … can be repeated. Every command also takes",
        "`--json`. `docs/make_options.py` writes this page.",
    ]
    for name, command in COMMANDS.items():
        operands = "".join(f" {operand}" for operand in command.operands)
        lines += ["", f"## `evaltrack {name}{operands}`", "", command.summary, ""]
        lines += ["| Option | Meaning |", "|---|---|"]
        for option, each in declarations(command.options).items():
            usage = f"{flag(option)} {each.metavar}".strip()
            lines.append(f"| `{usage}`{' …' * each.repeatable} | {each.help} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("options.md").write_text(page(), encoding="utf-8")
