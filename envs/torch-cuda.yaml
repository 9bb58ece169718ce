# A file of its own, since an env is identified by its file and a laptop must not download CUDA.
channels: [conda-forge]
dependencies:
  - python=3.13
  - pytorch=2.10.0=cuda*
  - transformers=5.17.0
  - huggingface_hub=1.32.0
  - safetensors=0.8.0
  - numpy=2.4.6
  - pandas=3.0.6
  - pyarrow=25.0.0
