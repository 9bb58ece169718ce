#!/usr/bin/env bash
# These activation hooks set up Java and the compilers, which no fit uses. They cost seconds per
# job, and the Java one rewrites files inside the env, which parallel jobs share.
set -euo pipefail
cd "${CONDA_PREFIX:?}/etc/conda"
rm -f activate.d/activate-* deactivate.d/deactivate-*
