"""Evaluate three made-up prompts with `mlflow.genai.evaluate`, and plain Python scorers.

No language model is called. `answer` stands in for one: it does sums, and slips at a set rate.
"""

import argparse
import os
import random

import mlflow
from mlflow.genai import scorer

PROMPTS = {
    "terse": "Give only the number.",
    "step-by-step": "Add the numbers one at a time, and end with the total.",
    "friendly": "Answer as a cheerful tutor would, and end with the total.",
}
SLIPS = {"terse": 0.3, "step-by-step": 0.03, "friendly": 0.06}  # for each number that is added


def questions(count: int) -> list[dict]:
    rng, rows = random.Random(0), []
    for _ in range(count):
        numbers = [rng.randrange(10, 500) for _ in range(rng.choice([2, 5]))]
        rows.append(
            {
                "inputs": {"question": f"What is {' + '.join(map(str, numbers))}?"},
                "expectations": {"total": sum(numbers)},
                "tags": {"length": "short" if len(numbers) == 2 else "long"},
            }
        )
    return rows


def answer(prompt: str, question: str) -> str:
    rng, total, steps = random.Random(f"{prompt} {question}"), 0, []
    for number in question.removeprefix("What is ").removesuffix("?").split(" + "):
        total += int(number) + 10 * (rng.random() < SLIPS[prompt])
        steps.append(str(total))
    if prompt == "terse":
        return str(total)
    greeting = "What a lovely sum that is! Let us go through it together. " * (prompt == "friendly")
    return f"{greeting}Running totals: {', '.join(steps)}. The total is {total}"


def assistant(prompt: str):
    def predict(question: str) -> str:
        return answer(prompt, question)

    return predict


@scorer
def correctness(outputs: str, expectations: dict) -> bool:
    return outputs.split()[-1] == str(expectations["total"])


@scorer
def concise(outputs: str) -> bool:
    return len(outputs.split()) <= 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=60)
    data = questions(parser.parse_args().questions)
    os.environ.setdefault("MLFLOW_GENAI_EVAL_PREDICT_RATE_LIMIT", "0")  # no service is called
    mlflow.set_experiment("prompts")
    for name, prompt in PROMPTS.items():
        with mlflow.start_run(run_name=name):
            mlflow.log_param("prompt", prompt)
            mlflow.genai.evaluate(
                data=data,
                predict_fn=assistant(name),
                scorers=[correctness, concise],
            )


if __name__ == "__main__":
    main()
