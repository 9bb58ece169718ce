# A file of its own, since an env is identified by its file and a laptop must not download CUDA.
channels: [conda-forge]
dependencies:
  - python=3.13
  - pytorch=2.10.0=cuda*
  - pip
  # From pip, as conda-forge's builds of these could not be solved together with this torch.
  - pip:
      - transformers==5.17.0
      - huggingface_hub==1.32.0
      - safetensors==0.8.0
      - pandas==3.0.6
      - pyarrow==25.0.0
      - pydantic==2.14.1
