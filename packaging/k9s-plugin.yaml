# Shift-K in k9s opens the selected workload in kelpie. Copy this file into the folder "plugins" of k9s's config folder.
plugins:
  kelpie:
    shortCut: Shift-K
    description: kelpie
    scopes: [deployments, statefulsets, jobs, sandboxes]
    command: env # as --kubeconfig would not take a list of files
    args: [KUBECONFIG=$KUBECONFIG, kelpie, $NAMESPACE/$NAME, --context, $CONTEXT]
