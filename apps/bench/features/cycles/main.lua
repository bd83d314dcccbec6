local floor = math.floor

local Widget = {}
Widget.__index = Widget

function Widget.new(width, parent)
  local self = setmetatable({ width = width, parent = parent, children = {}, on_resize = false }, Widget)
  if parent then parent.children[#parent.children + 1] = self end
  return self
end

function Widget:offset()
  return self.parent and self.width + self.parent:offset() or self.width
end

local function window(id)
  local root = Widget.new(id % 100, false)
  root.on_resize = function(by) root.width = root.width + by end
  for i = 0, 2 do Widget.new(i + 1, Widget.new(i, root)) end
  return root
end

local recent, total = {}, 0
for id = 0, tonumber(arg[1]) - 1 do
  recent[id % 1000 + 1] = window(id)
  local older = recent[floor(id % 1000 / 2) + 1]
  older.on_resize(1)
  total = total + older.children[id % 3 + 1].children[1]:offset()
end
print(string.format("%d", total))
