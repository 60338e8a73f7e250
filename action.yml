name: rosehip
description: Runs unmodified AMD GPU programs on a runner with no AMD GPU
inputs:
  arch:
    description: The GPU to emulate in later steps, such as gfx90a or mi300x
    default: gfx1100
  gpus:
    description: How many GPUs to emulate
    default: "1"
runs:
  using: composite
  steps:
    - name: Name this version of rosehip
      id: version
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" version >>"$GITHUB_OUTPUT"'
    - name: Keep rosehip and the HIP compiler's files
      uses: actions/cache@v4
      with:
        path: ~/.cache/rosehip-tools
        key: rosehip-tools-${{ steps.version.outputs.hash }}
    - name: Keep compiled kernels
      uses: actions/cache@v4
      with:
        path: ~/.cache/rosehip/kernels-*
        key: rosehip-kernels-${{ steps.version.outputs.hash }}-${{ inputs.arch }}-${{ github.job }}-${{ github.sha }}
        restore-keys: rosehip-kernels-${{ steps.version.outputs.hash }}-${{ inputs.arch }}-${{ github.job }}-
    - name: Install rosehip
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" install'
      env:
        ROSEHIP_ARCH: ${{ inputs.arch }}
        ROSEHIP_GPUS: ${{ inputs.gpus }}
