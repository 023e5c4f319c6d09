"""The embedded model's weights: downloaded and converted once, into the user's cache."""

import logging
import shutil
from pathlib import Path
from typing import Any

from gskill.core.errors import GskillError
from gskill.core.progress import Progress
from gskill.core.text import one_line
from gskill.disk.files import cache_folder, locked

DEFAULT_CHECKPOINT = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
CONVERTER_MODULES = ("gguf", "huggingface_hub", "ml_dtypes", "safetensors")
_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def weights_path(checkpoint: str = DEFAULT_CHECKPOINT) -> Path:
    return cache_folder() / "models" / f"{checkpoint.rpartition('/')[2]}-Q4_0.gguf"


def ensure_weights(progress: Progress, checkpoint: str = DEFAULT_CHECKPOINT) -> Path:
    target = weights_path(checkpoint)
    if target.exists():
        return target
    from gskill.llm.convert import convert

    with locked(target.with_suffix(".lock")):  # a second gskill waits, then finds the file
        if not target.exists():
            # Kept apart from the hub's shared cache, so that the large original can be deleted.
            download, draft = target.with_suffix(".download"), target.with_suffix(".draft")
            progress.say(f"Fetching {checkpoint} once, into {target.parent}")
            _download(checkpoint, download, progress)
            convert(download, draft, lambda *at: progress.advance("Converting the model", *at))
            draft.replace(target)
            shutil.rmtree(download)
    return target


def _download(checkpoint: str, folder: Path, progress: Progress) -> None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)

    class HubProgress(tqdm):
        """Hands the hub's progress on, and draws nothing itself."""

        def __init__(self, *_: Any, **options: Any) -> None:
            super().__init__(total=options.get("total"), disable=True)  # type: ignore[no-untyped-call]
            self.received = options.get("initial", 0)

        def update(self, n: float | None = 1) -> None:
            self.received += n or 0
            if self.total and self.total > 10**7:
                progress.advance("Downloading the model", self.received, self.total)

    try:
        for name in _FILES:
            hf_hub_download(checkpoint, name, local_dir=folder, tqdm_class=HubProgress)
    except Exception as error:
        raise GskillError(
            f"Could not download {checkpoint} from huggingface.co ({one_line(str(error), 160)}). "
            "Check the network and run again, or name a GGUF file with --model FILE.gguf."
        ) from None
