channels: [conda-forge]
dependencies:
  - python=3.11
  - pytorch-cpu=2.13.0
  - transformers=5.17.0
  - huggingface_hub=1.32.0
  - safetensors=0.8.0
  - numpy=2.4.6
  - pandas=3.0.6
  - pyarrow=25.0.0
  - pydantic=2.14.1
  - accelerate=1.13.0
