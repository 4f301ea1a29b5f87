# The resource actions of a Stack. Each writes the annotation that the command of the same name does.
# A plan is named by the person, because another may have taken its place since they read it.
discovery.lua: |
  local status = obj.status or {}
  local annotations = obj.metadata.annotations or {}
  local suspended = annotations["stackjob.io/suspend"] == "true"
  local ownPlanWaits = (status.settled or {}).outcome == "awaiting-approval"
  local planWaits = ownPlanWaits or (status.operation or {}).plan ~= nil
  return {
    approve = { disabled = not planWaits, iconClass = "fa fa-check", params = { { name = "plan" } } },
    reject = { disabled = not planWaits, iconClass = "fa fa-times", params = { { name = "plan" }, { name = "reason" } } },
    retry = { disabled = false, iconClass = "fa fa-redo" },
    suspend = { disabled = suspended, iconClass = "fa fa-pause" },
    resume = { disabled = not suspended, iconClass = "fa fa-play" },
  }
definitions:
  - name: approve
    action.lua: |
      local status = obj.status or {}
      local plan = (actionParams or {}).plan or ""
      if plan ~= (status.pendingPlan or {}).id and plan ~= ((status.operation or {}).plan or {}).id then
        error("the plan '" .. plan .. "' is not the one that waits: give the id from the Stack's health message", 0)
      end
      obj.metadata.annotations = obj.metadata.annotations or {}
      obj.metadata.annotations["stackjob.io/approve"] = plan
      return obj
  - name: reject
    action.lua: |
      local status = obj.status or {}
      local plan, reason = (actionParams or {}).plan or "", (actionParams or {}).reason or ""
      if plan ~= (status.pendingPlan or {}).id and plan ~= ((status.operation or {}).plan or {}).id then
        error("the plan '" .. plan .. "' is not the one that waits: give the id from the Stack's health message", 0)
      end
      obj.metadata.annotations = obj.metadata.annotations or {}
      obj.metadata.annotations["stackjob.io/reject"] = reason == "" and plan or plan .. " " .. reason
      return obj
  - name: retry
    action.lua: |
      obj.metadata.annotations = obj.metadata.annotations or {}
      obj.metadata.annotations["pulumi.com/reconciliation-request"] = "argocd-" .. obj.metadata.resourceVersion
      return obj
  - name: suspend
    action.lua: |
      obj.metadata.annotations = obj.metadata.annotations or {}
      obj.metadata.annotations["stackjob.io/suspend"] = "true"
      return obj
  - name: resume
    action.lua: |
      obj.metadata.annotations = obj.metadata.annotations or {}
      obj.metadata.annotations["stackjob.io/suspend"] = "false"
      return obj
