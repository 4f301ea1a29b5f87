-- The health of a Stack. It uses no library, since Argo CD opens few of them by default.
local status = obj.status or {}
local annotations = obj.metadata.annotations or {}
local request = annotations["pulumi.com/reconciliation-request"] or ""

if status.observedGeneration ~= obj.metadata.generation or (status.observedReconcileRequest or "") ~= request then
  return { status = "Progressing", message = "Waiting for the operator to see the latest change." }
end

local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end
local function holds(name)
  return conditions[name] ~= nil and conditions[name].status == "True"
end
local message = (conditions.Ready or {}).message or ""
local outcome = (status.settled or {}).outcome

-- A stall that has not settled may still mend itself, as when a Secret comes just after its Stack.
-- Argo CD does not run this script for a Stack that is being deleted.
if outcome == "failed" or outcome == "rejected" then
  return { status = "Degraded", message = message }
end

if outcome == "awaiting-approval" and annotations["stackjob.io/approve"] ~= (status.pendingPlan or {}).id then
  return { status = "Suspended", message = message }
end

-- A sync waits for what is Suspended, and takes no newer commit meanwhile. So that is only for a wait which a person ends
-- without a commit. A Stack that its manifest suspends is as git wants it, and so is one that is pinned or has expired.
local suspended = holds("Reconciling") and conditions.Reconciling.reason == "Suspended"
if outcome == "pinned" or outcome == "expired" or (suspended and (obj.spec or {}).suspend) then
  return { status = "Healthy", message = message }
end

if suspended then
  return { status = "Suspended", message = message }
end

if holds("PrerequisiteWaiting") then
  return { status = "Suspended", message = conditions.PrerequisiteWaiting.message }
end

if holds("Ready") then
  if holds("Drifted") then
    message = conditions.Drifted.message
  end
  return { status = "Healthy", message = message }
end

return { status = "Progressing", message = message }
