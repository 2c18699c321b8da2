# imagededup needs an older Python than the other peers, and PyTorch. See docs/accuracy.md.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.10
  - imagededup=0.3.2
  - pytorch=*=cpu*
