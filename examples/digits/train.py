import argparse
import json

import numpy as np
import yaml
from picture import save_png
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

MODELS = {"logistic": LogisticRegression, "neighbours": KNeighborsClassifier}

parser = argparse.ArgumentParser()
parser.add_argument("--model", choices=MODELS, required=True)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()
with open("config.yaml") as file:
    config = yaml.safe_load(file)

images, labels = load_digits(return_X_y=True)
images = images.astype(np.float) / 16
x_train, x_test, y_train, y_test = train_test_split(
    images, labels, test_size=config["test_fraction"], stratify=labels, random_state=42
)
model = make_pipeline(
    PCA(config["components"], svd_solver="full"), MODELS[args.model](**config[args.model])
)
model.fit(x_train, y_train)

errors = int((model.predict(x_test) != y_test).sum())
accuracy = 1 - errors / len(y_test)
print(f"train accuracy: {model.score(x_train, y_train):.4f}")
print(f"test accuracy: {accuracy:.4f}")
with open(f"results/{args.model}.json", "w") as file:
    json.dump({"model": args.model, "test": {"accuracy": accuracy, "errors": errors}}, file)
save_png("results/components.png", np.hstack(model[0].components_[:6].reshape(6, 8, 8)))
