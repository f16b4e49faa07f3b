"""Tables of examples -> a trained STM or comparison model."""

from dialogcore.storage.tables import graph_record
from stm.data.examples import Corpus, training_data
from stm.data.negatives import with_fixed_negatives
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import tell
from turnpath.flows.stages.shared.stm_training import train_and_save

_VALIDATION_NEGATIVES = 99


def run(job: Job) -> None:
    model, config = job.params.stm.model, job.params.stm.training
    tables, train, valid = job.stm.tables, job.corpus.train, job.corpus.valid
    graphs = job.params.linked_graphs
    training, validation = training_data(tables, train, valid, config.held_out_share, graphs)
    if not _has_negatives(validation):
        tell(
            f"The validation examples list no wrong candidates, so each gets up to "
            f"{_VALIDATION_NEGATIVES} right answers of other conversations."
        )
        validation = with_fixed_negatives(validation, _VALIDATION_NEGATIVES)
    if config.negatives and _has_negatives(training) and not job.stm.is_mined:
        tell(
            f"The training file's own wrong candidates are not used: each epoch draws "
            f"{config.negatives} from other conversations. Set stm.training.negatives to null to "
            "use them."
        )
    record = {"graph": graph_record(graphs)} if graphs else {}
    corpora, outputs = (training, validation), (job.stm.model, job.stm.training_metrics)
    train_and_save(job, corpora, job.stm.training_digest, record, model, config, *outputs)


def _has_negatives(corpus: Corpus) -> bool:
    return any(e.right is not None and not e.right.all() for e in corpus.examples)
