import argparse

import keras
import numpy as np

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.01)
parser.add_argument("--epochs", type=int, default=40)
parser.add_argument("--out", default=".")
args = parser.parse_args()

keras.utils.set_random_seed(0)
x = np.random.default_rng(0).normal(size=(512, 8))
y = x.sum(1) > 0
model = keras.Sequential([keras.Input((8,)), keras.layers.Dense(1, activation="sigmoid")])
model.compile(keras.optimizers.SGD(args.lr), "binary_crossentropy", metrics=["accuracy"])
callbacks = [
    keras.callbacks.CSVLogger(f"{args.out}/history.csv", append=True),
    keras.callbacks.BackupAndRestore(f"{args.out}/backup"),
]
model.fit(x, y, epochs=args.epochs, validation_split=0.25, callbacks=callbacks)
