"""A child process that serves one GGUF file on loopback until its standard input closes.

It is a process of its own because llama.cpp logs heavily to stderr and aborts on a bad file.
Watching standard input ends it even when gskill is killed outright.
"""

import os
import sys

CONTEXT_TOKENS = 8192


def serve(weights: str, context_tokens: int) -> None:
    # Threads that spin for long while a busy machine holds one of them up slow a reply tenfold.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    import xllamacpp

    # Keep the real stdout for the address alone.
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    params = xllamacpp.CommonParams()
    params.model.path = weights
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [sys.stdin.readline().strip()]
    params.ui = False
    params.n_ctx = context_tokens
    # Batching, and flash attention over a cached prompt, change the rounding and so the reply.
    # Without them the same request gets the same reply, whatever was asked before it.
    params.n_parallel = 1
    params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    params.cache_ram_mib = 1024
    params.slot_prompt_similarity = 0
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    server = xllamacpp.Server(params)
    answer.write(f"{server.listening_address}\n")
    answer.flush()
    sys.stdin.read()
    os._exit(0)


def _threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)  # memory bandwidth binds beyond this


if __name__ == "__main__":
    serve(sys.argv[1], int(sys.argv[2]))
