- id: drywarp-scan
  name: drywarp scan
  description: Finds missing waits in AMDGPU assembly and code objects. Narrow `files` if you have other assembly.
  language: python
  additional_dependencies: ["ziglang>=0.17"] # the assembler
  entry: drywarp scan
  files: \.(s|S|co|hsaco)$
  require_serial: true # one scan uses every core

- id: drywarp-run
  name: drywarp run
  description: Runs the HIP or CUDA program that `args` names on the emulator, and reports its races.
  language: python
  entry: drywarp run
  pass_filenames: false
  always_run: true
