from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    packages=["swiglu"],
    ext_modules=[CUDAExtension("swiglu._C", ["csrc/swiglu.cu", "csrc/bind.cpp"])],
    cmdclass={"build_ext": BuildExtension},
)
