name: rosehip
description: Runs unmodified AMD GPU programs on a runner with no AMD GPU
inputs:
  arch:
    description: The GPU to emulate in later steps, such as gfx90a or mi300x
    default: gfx1100
  gpus:
    description: How many GPUs to emulate
    default: "1"
  sdk:
    description: Whether to install the HIP compiler and its headers
    default: "true"
  libraries:
    description: AMD's libraries to install with the SDK, such as "hipcub rocblas"
    default: ""
runs:
  using: composite
  steps:
    - name: Name this version of rosehip
      id: version
      shell: bash
      # The repository is read here, because later steps may be given that of a nested action.
      run: |
        "$GITHUB_ACTION_PATH/scripts/action" version >>"$GITHUB_OUTPUT"
        echo "releases=${REPOSITORY:+$GITHUB_SERVER_URL/$REPOSITORY/releases/download}" >>"$GITHUB_OUTPUT"
      env:
        REPOSITORY: ${{ github.action_repository }}
        SDK: ${{ inputs.sdk }}
        LIBRARIES: ${{ inputs.libraries }}
    - name: Keep rosehip and the SDK
      uses: actions/cache@v4
      with:
        path: ~/.cache/rosehip-tools
        key: rosehip-tools-${{ steps.version.outputs.hash }}-${{ steps.version.outputs.parts }}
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
        SDK: ${{ inputs.sdk }}
        LIBRARIES: ${{ inputs.libraries }}
        RELEASES: ${{ steps.version.outputs.releases }}
