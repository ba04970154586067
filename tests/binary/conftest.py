import os
import zipfile

import pytest

from tests.support.kernels import build, kernel, run
from tests.support.programs import hip, nvcc, source


@pytest.fixture(scope="package")
def containers(tmp_path_factory):
    """A folder with GPU code in each form. The kernels are called `one`, `two` and `k`."""
    folder = tmp_path_factory.mktemp("containers")
    one, two, cuda = (
        source(folder, "one", ".hip"),
        source(folder, "two", ".hip"),
        source(folder, "one", ".cu"),
    )
    both = ("gfx90a:xnack+", "gfx942")
    hip(folder / "one.o", "-c", one, archs=both)
    hip(folder / "a_rather_long_member_name.o", "-c", two, "--offload-compress")
    objects = [folder / "one.o", folder / "a_rather_long_member_name.o"]
    run("c++", "-shared", *objects, "-o", folder / "lib.so")
    run("ar", "rc", folder / "lib.a", *objects)
    run("ar", "rcT", "thin.a", *(path.name for path in objects), cwd=folder)
    hip(folder / "plain.bundle", "--cuda-device-only", "-c", one, archs=both)
    for version in "23":
        env = {**os.environ, "COMPRESSED_BUNDLE_FORMAT_VERSION": version}
        hip(folder / f"ccob{version}.bundle", "--cuda-device-only", "--offload-compress", "-c", one, env=env)
    hip(folder / "newdriver.o", "--offload-new-driver", "-c", one)
    hip(folder / "rdc.o", "-fgpu-rdc", "-c", one)
    for version in "456":
        build(
            folder / f"v{version}.hsaco", kernel("k", "s_nop 0"), "gfx950", f"-mcode-object-version={version}"
        )
    gencode = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90a,code=[sm_90a,compute_90a]"]
    nvcc(folder / "cuda.o", "-c", *gencode, cuda)
    nvcc(
        folder / "lz4.fatbin",
        "-fatbin",
        "-arch=sm_80",
        "-compress-mode=speed",
        "-Xfatbin=-compress-all",
        cuda,
    )
    nvcc(folder / "k.cubin", "-cubin", "-arch=sm_90a", cuda)
    nvcc(folder / "k.ptx", "-ptx", "-arch=sm_86", cuda)
    with zipfile.ZipFile(folder / "pack.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.write(folder / "lib.a", "pack/lib.a")
        wheel.write(folder / "v5.hsaco", "pack/data/k.bin")
        wheel.writestr("pack/__init__.py", 'SOURCE = """\n.amdhsa_kernel k\n"""\n')
    return folder
