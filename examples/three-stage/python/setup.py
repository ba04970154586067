import os

from setuptools import Extension, setup

dnn = os.environ["DRYWARP_OUT_DNN"]
native = Extension(
    "tinydnn._native",
    ["native.c"],
    include_dirs=[f"{dnn}/include"],
    library_dirs=[f"{dnn}/lib"],
    libraries=["dnn"],
)
setup(packages=["tinydnn"], ext_modules=[native])
