-- The health of an EvalDataset, an EvalRun or a ReleaseGate. It needs none of Lua's libraries.
local status = obj.status
if status == nil or status.observedGeneration ~= obj.metadata.generation or status.conditions == nil then
  return {status = "Progressing", message = "Waiting for the evalatch operator"}
end

local holds, message = {}, ""
for i = 1, #status.conditions do
  local condition = status.conditions[i]
  holds[condition.type] = condition.status == "True"
  if condition.type == "Ready" then
    message = condition.reason .. ": " .. condition.message
  end
end

if status.verdict == "NeedsApproval" then
  return {status = "Suspended", message = message}
elseif holds.Stalled then
  return {status = "Degraded", message = message}
elseif holds.Ready then
  return {status = "Healthy", message = message}
end
return {status = "Progressing", message = message}
