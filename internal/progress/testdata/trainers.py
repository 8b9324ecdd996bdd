"""Small real training programs, whose output record.py records. Sleeps set their pace.

    trainers.py NAME TRUTH.json

Each writes to TRUTH.json what it knows itself: its steps, their speed by its own clock without
the first step and the evaluations, and the last loss that it gave to its progress display.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader, TensorDataset
from tqdm import tqdm

BATCH, STEPS, EPOCHS = 16, 30, 2
STEP_SECONDS, START_SECONDS, EVALUATION_SECONDS = 0.07, 1.0, 0.2


class Clock:
    """Paces steps, and times each from the end of the one before or of a pause."""

    def __init__(self) -> None:
        self.spans: list[float] = []
        self.loss = float("nan")
        self.resume()

    def resume(self) -> None:
        self.last = time.perf_counter()

    def step(self, seconds: float = STEP_SECONDS) -> None:
        time.sleep(seconds if self.spans else START_SECONDS)
        self.spans.append(time.perf_counter() - self.last)
        self.resume()

    def evaluate(self) -> None:
        time.sleep(EVALUATION_SECONDS)
        self.resume()


clock = Clock()


def samples(batches: int) -> TensorDataset:
    inputs = torch.randn(batches * BATCH, 4)
    return TensorDataset(inputs, inputs.sum(1, keepdim=True))


def loader(batches: int) -> DataLoader[tuple[torch.Tensor, ...]]:
    return DataLoader(samples(batches), batch_size=BATCH)


def learner() -> Callable[[list[torch.Tensor], float], float]:
    model = torch.nn.Linear(4, 1)

    def learn(batch: list[torch.Tensor], seconds: float) -> float:
        loss = torch.nn.functional.mse_loss(model(batch[0]), batch[1])
        gradients = torch.autograd.grad(loss, list(model.parameters()))
        for parameter, gradient in zip(model.parameters(), gradients, strict=True):
            parameter.data -= 0.01 * gradient
        clock.step(seconds)
        return loss.item()

    return learn


def nested() -> None:
    """A download, and then a bar of epochs around a bar for each one's training and validation."""
    learn = learner()
    with tqdm(total=9_900_000, unit="B", unit_scale=True) as download:
        for _ in range(3):
            time.sleep(0.15)
            download.update(3_300_000)
    for epoch in tqdm(range(EPOCHS)):
        bar = tqdm(loader(STEPS), desc=f"Epoch {epoch + 1}", leave=False)
        clock.resume()
        for batch in bar:
            clock.loss = learn(batch, STEP_SECONDS)
            bar.set_postfix(loss=clock.loss, lr=0.01)
        bar = tqdm(loader(4), desc="Validation", leave=False)
        for _ in bar:
            clock.evaluate()
            bar.set_postfix(loss=9.5)


def slow() -> None:
    """One bar with no name, in seconds for each step, and the loss on lines of its own."""
    learn = learner()
    for batch in tqdm(loader(5)):
        clock.loss = learn(batch, 1.1)
        tqdm.write(f"loss: {clock.loss:.4f}")


def plain() -> None:
    """Lines as nanoGPT prints them."""
    learn = learner()
    for step, batch in enumerate(loader(STEPS * EPOCHS), 1):
        clock.loss = learn(batch, STEP_SECONDS)
        print(f"iter {step}: loss {clock.loss:.4f}, time {clock.spans[-1] * 1000:.2f}ms")
        if step % STEPS == 0:
            for _ in range(4):
                clock.evaluate()
            print(f"step {step}: train loss 8.5000, val loss 9.5000")


def trainer() -> None:
    import transformers

    class Model(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.layer = torch.nn.Linear(4, 1)

        def forward(self, inputs: torch.Tensor, labels: torch.Tensor) -> dict[str, torch.Tensor]:
            if self.training:
                clock.step()
            else:
                clock.evaluate()
            return {"loss": torch.nn.functional.mse_loss(self.layer(inputs), labels)}

    def rows(batches: int) -> Any:
        pairs = zip(*samples(batches).tensors, strict=True)
        return [{"inputs": inputs, "labels": labels} for inputs, labels in pairs]

    arguments = transformers.TrainingArguments(
        per_device_train_batch_size=BATCH,
        per_device_eval_batch_size=BATCH,
        num_train_epochs=EPOCHS,
        learning_rate=0.02,
        logging_steps=10,
        eval_strategy="epoch",
        save_strategy="no",
        use_cpu=True,
    )
    job = transformers.Trainer(Model(), arguments, train_dataset=rows(STEPS), eval_dataset=rows(4))
    job.train()
    clock.loss = [entry["loss"] for entry in job.state.log_history if "loss" in entry][-1]
    job.evaluate()


def lightning_with(bar: str) -> None:
    import lightning

    class Model(lightning.LightningModule):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.layer = torch.nn.Linear(4, 1)

        def on_train_epoch_start(self) -> None:
            clock.resume()

        def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
            loss = torch.nn.functional.mse_loss(self.layer(batch[0]), batch[1])
            clock.loss = loss.item()
            self.log("train_loss", loss, prog_bar=True)
            clock.step()
            return loss

        def validation_step(self, batch: list[torch.Tensor]) -> None:
            clock.evaluate()
            self.log("val_loss", 9.5, prog_bar=True, batch_size=len(batch[0]))

        def configure_optimizers(self) -> torch.optim.Optimizer:
            return torch.optim.SGD(self.parameters(), lr=0.01)

    callbacks = [getattr(lightning.pytorch.callbacks, bar)()]
    job = lightning.Trainer(max_epochs=EPOCHS, callbacks=callbacks, enable_checkpointing=False)
    job.fit(Model(), loader(STEPS), loader(4))


def keras_fit() -> None:
    import keras

    pace = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda epoch, logs: clock.resume(),
        on_train_batch_begin=lambda batch, logs: clock.step(),
        on_test_batch_begin=lambda batch, logs: clock.evaluate(),
    )
    keras.utils.set_random_seed(1)
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
    model.compile(optimizer="sgd", loss="mse", metrics=["mae"])
    fit = model.fit(
        loader(STEPS), epochs=EPOCHS, validation_data=loader(4), callbacks=[pace], shuffle=False
    )
    clock.loss = fit.history["loss"][-1]
    model.evaluate(loader(STEPS // 6), callbacks=[pace])


TRAINERS: dict[str, Callable[[], None]] = {
    "tqdm-nested": nested,
    "tqdm-slow": slow,
    "plain": plain,
    "trainer": trainer,
    "lightning-tqdm": lambda: lightning_with("TQDMProgressBar"),
    "lightning-rich": lambda: lightning_with("RichProgressBar"),
    "keras": keras_fit,
}

if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(1)
    TRAINERS[sys.argv[1]]()
    speed = len(clock.spans[1:]) / sum(clock.spans[1:])
    truth = {"steps": len(clock.spans), "steps_per_second": speed, "last_loss": clock.loss}
    Path(sys.argv[2]).write_text(json.dumps(truth))
