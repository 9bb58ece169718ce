# A file of its own, since an env is identified by its file and a laptop must not download CUDA.
channels: [conda-forge]
dependencies:
  - python=3.13
  - pytorch=2.10.0=cuda129*  # CUDA 13 has dropped the V100 and the GTX 10 series
  - pip
  # From pip, as conda-forge's builds of these could not be solved together with this torch.
  - pip:
      - transformers==5.17.0
      - huggingface_hub==1.32.0
      - safetensors==0.8.0
      - pandas==3.0.6
      - pyarrow==25.0.0
      - pydantic==2.14.1
      - accelerate==1.13.0
