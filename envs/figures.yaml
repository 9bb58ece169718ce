# Figures, the report and the light table work between the model and R stages.
channels: [conda-forge]
dependencies:
  - python=3.11
  - matplotlib-base=3.11.2
  - font-ttf-noto-cjk=2.004
  - fonttools=4.67.0
  - jinja2=3.1.6
  - xlsxwriter=3.2.9
  - scikit-learn=1.9.1
  - scipy=1.17.1
  - numpy=2.4.6
  - pandas=3.0.6
  - pyarrow=25.0.0
  - pydantic=2.14.1
  - python-docx=1.2.0
