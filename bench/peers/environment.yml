# The libraries that the tests and the benchmarks compare against. `npm run peers` installs them.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - vlfeat
  - faiss-cpu
  - scikit-learn
  - scikit-image
  - pycocotools
  - gensim
  - py-opencv=*=headless*
  - safetensors
  - pyarrow
  - pandas
  - threadpoolctl
  - tifffile
  - imagecodecs
