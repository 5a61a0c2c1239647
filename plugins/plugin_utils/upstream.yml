---
# Upstream releases whose CRD files are known. The first ref of a component is its default.
substrate:
  repository: agent-substrate/substrate
  folder: manifests/ate-install/generated
  refs:
    fc02127bfe5051ae4d1d4a81379918f3ed1b1d4a:
      sha256:
        ate.dev_actortemplates.yaml: b5bf6e907f3a01b080a80fd0ff0bad9b3c03a9914437b6d7c6a2643fedeeab39
        ate.dev_csidriverconfigs.yaml: e93a115b52f4122dc9dc7932a5f977a68997f7201c69bcaa7e6cd547af618a0e
        ate.dev_sandboxconfigs.yaml: e838f96f48662d9880f87bb9f64d107edb8a068c9032ffddbfdd9840f3a6124e
        ate.dev_workerpools.yaml: 919f5f46e62a331e589fa60dbcb125e2c653a4586c3950c32f4314f9e2553ba2
fluid:
  repository: fluid-cloudnative/fluid
  folder: charts/fluid/fluid/crds
  refs:
    v1.0.8:
      commit: de578cd23c56a83b527ac00586ab1659cf460f68
      sha256:
        data.fluid.io_alluxioruntimes.yaml: 8603d32c38637759ada87950340fd39948803d94a3dc953d4fe07e2a31591fd2
        data.fluid.io_databackups.yaml: 5cc91f210098ca204f571f0ad3cda618272fc3596753a021c80931496cbab1eb
        data.fluid.io_dataloads.yaml: f28c8aeff61fea02252db53ad2002ac1205bc378b07435a3b9792d12d535f38a
        data.fluid.io_datamigrates.yaml: 5bb0f4c09b4b072ad4441c6f29e2f092fb8dbd33e541b606dd87df39dca65b7c
        data.fluid.io_dataprocesses.yaml: db919c584ed98dadf803e918961cd34a623fc708caf4dd15be4091c365ce4940
        data.fluid.io_datasets.yaml: 7bac21416dc34d62ff556f6a3ddf0cdb093ffb37990c790d2a1e52eee88b1486
        data.fluid.io_efcruntimes.yaml: f309f67f0451d5dcc78bb1607fca0ec0f620b2d522deb9e39534adaf105196af
        data.fluid.io_goosefsruntimes.yaml: 01301150e43986f844f8d24e303aad571494d16400f14374fbfb82366ad0ca66
        data.fluid.io_jindoruntimes.yaml: 791aed755c6dc9f4567dc86e56edc74fff2b13ec74158eea6f948caf6d519e3a
        data.fluid.io_juicefsruntimes.yaml: b3d797699dcdb7037baa6cf3d53333c954745afc56c910758e51ce4d4c6eca7f
        data.fluid.io_thinruntimeprofiles.yaml: 964404b10ea7e5a71d8f20d2aef7dd31a3cabec16e94adadc101ec16da42cfce
        data.fluid.io_thinruntimes.yaml: 6ea7a49e94e42d1ee5c0b6dc8e771360a809e1f6f706fd9e88b9a71eef14fbde
        data.fluid.io_vineyardruntimes.yaml: 6c9963bdf207865517288952a67861f3bdebbc901ff05d51cf1d668ac938756a
    a826600a43221c5b99f6185d3ce926a700c37008:
      sha256:
        data.fluid.io_alluxioruntimes.yaml: c3b6a81d2c6d6a2b74f386f87dbed3ffb1facc40d425f505a1c4ff988ea21d2b
        data.fluid.io_cacheruntimeclasses.yaml: 3c31196aead44d42921061fc993f2d4b27521e36eaa14a48aa1c46cba1280cf4
        data.fluid.io_cacheruntimes.yaml: c522e491edae8b0a34b4593456e2f7edf40ed3fe0e7daafec3c7476191dfe81f
        data.fluid.io_databackups.yaml: 2639013bcdffcf54bcc13068bc2d3a4e1f7d837aa7e6bf41ce39b037fa34b107
        data.fluid.io_dataloads.yaml: 2849eeda13b1630907cd08fbcedf39ab68886bf9d9613b47cd9b28a379c83e95
        data.fluid.io_datamigrates.yaml: 4af0b0dab1a5c3dff362da02362af595a056526a2574686e3fd3a73a5dacb0ea
        data.fluid.io_dataprocesses.yaml: 5cc909ba54ee000c8ffde84a4a2938f80f5716b5c008cdc65882fea2f91d2cb8
        data.fluid.io_datasets.yaml: 1eddc4496fea6feb9cf7762766a88a0d88f7799c4099945d7c04a4a4ad822243
        data.fluid.io_efcruntimes.yaml: 6198a19677b297e7b58a55e92b29ea2ccf51605865a9d9b57a0fac802d5a1da7
        data.fluid.io_jindoruntimes.yaml: b313d771c2b5b506a1f4e5b39d474a2ed1dbec87f28cfbf594534bb9485e688e
        data.fluid.io_juicefsruntimes.yaml: 0eb76e4eba179d21cb59341db1b0ecd49b96cbd544a86bf758f9996af8ffec2e
        data.fluid.io_thinruntimeprofiles.yaml: 1237efb8ef7b443c064f97323bad5a96521431be28d55d2d85cc687ff01c9d71
        data.fluid.io_thinruntimes.yaml: b4ad687df645b05bba939efbbb4703a17a5ef453aab3097b4a8d33b6d059692a
        data.fluid.io_vineyardruntimes.yaml: 38b3c54819f7e523575ea53cd287d3dac2dbe7cb1126d96526afc60f7b16d07b
        workload.fluid.io_advancedstatefulsets.yaml: 06944878280deb64be9608a9888abc7c6576eee22cbe940aba52bdcb89d6f3bf
nvidia:
  repository: kubernetes-sigs/dra-driver-nvidia-gpu
  folder: deployments/helm/dra-driver-nvidia-gpu/crds
  refs:
    v0.4.0:
      commit: 6910a2bea298933cf64cfb061ddf88b6e17743ff
      sha256:
        resource.nvidia.com_computedomaincliques.yaml: bc822436bb7f516c51a6adb8ef503a8fda8b7e151aff723897a0fb3072a20c1f
        resource.nvidia.com_computedomains.yaml: 653b477ad084f6cfed479ecdcc1149f3c14499bcac2ae1d2acbb82ccf7419f89
