from ansible_collections.warmpool.k8s.plugins.plugin_utils.action import ClusterAction
from ansible_collections.warmpool.k8s.tests.support.plugins.modules.whoami import MODULE


class ActionModule(ClusterAction):
    module = MODULE
