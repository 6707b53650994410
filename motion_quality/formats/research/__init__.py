"""The files in which researchers keep motion: numpy's, pickles and PyTorch's, with SMPL poses or joint positions."""
