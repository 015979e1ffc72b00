"""`checklist`: the five items of the ML code completeness checklist, and the results table."""

from rra.artifact import wording
from rra.artifact.rendering import render
from rra.publish.export.output import ExportOutput, Open
from rra.publish.export.save import stamp
from rra.publish.export.source import ExportSource

_HOW = "Tick its box if so, and say where."
_TRAINING = Open(what="whether the commands train the models", how=_HOW)
_MODELS = Open(what="whether trained models are released", how=_HOW)
_WEIGHTS = (".pt", ".pth", ".ckpt", ".safetensors", ".onnx", ".keras", ".h5", ".gguf")


def make(subject: ExportSource) -> ExportOutput:
    manifest, results = subject.manifest, subject.results
    paths = [*manifest.files, *(data.path for data in manifest.plan.data)]
    content = render(
        "exports/checklist.md.j2",
        m=manifest,
        subject=subject,
        rows=wording.rows(manifest, results),
        valued=sum(task.value is not None for task in results.tasks),
        weights=[path for path in paths if path.endswith(_WEIGHTS)],
        training=_TRAINING,
        models=_MODELS,
        wording=wording,
        text=wording.markdown,
        stamp=stamp("checklist"),
    )
    return ExportOutput(
        content,
        next="answer the open items, and publish it beside the artifact's README",
        open=(_TRAINING, _MODELS),
        quoted=subject.manifest_quoted,
    )
