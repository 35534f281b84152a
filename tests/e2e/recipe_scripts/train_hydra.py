import logging
from pathlib import Path

import hydra
import joblib
from hydra.core.hydra_config import HydraConfig
from sklearn.datasets import make_classification
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import log_loss

log = logging.getLogger(__name__)


@hydra.main(version_base=None, config_path="conf", config_name="config")
def main(config):
    x, y = make_classification(200_000, random_state=0)
    model = SGDClassifier("log_loss", learning_rate="constant", eta0=config.optimizer.lr)
    done = 0
    if config.resume:
        model, done = joblib.load(config.resume)
    for epoch in range(done + 1, config.epochs + 1):
        model.partial_fit(x, y, classes=[0, 1])
        loss = log_loss(y, model.predict_proba(x))
        log.info("Epoch %d/%d | val loss %.6f", epoch, config.epochs, loss)
        joblib.dump((model, epoch), Path(HydraConfig.get().runtime.output_dir, "last.pkl"))


main()
