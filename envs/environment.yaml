# In a checkout: conda env create --file envs/environment.yaml (or micromamba create --file ...)
name: erspud
channels:
  - conda-forge
dependencies:
  - python=3.12
  - cvxpy>=1.6
  - h5py>=3.11
  - highspy>=1.8
  - matplotlib-base>=3.9
  - netcdf4>=1.7
  - numba>=0.61
  - numpy>=2.0
  - psutil>=6
  - pydantic>=2.9
  - pyyaml>=6
  - scikit-learn>=1.6
  - scipy>=1.15
  - pip
  - pip:
      # erspud itself, and the rest of what it needs. Snakemake is not on conda-forge.
      - "..[slurm]"
