local floor = math.floor
local seed = 42

local function below(n)
  seed = (seed * 1664525 + 1013904223) % 2147483648
  return floor(seed / 256) % n
end

local function walk(steps)
  local visits, size, x, y, most = {}, 0, 10000, 10000, 0
  for _ = 1, steps do
    x = x + below(3) - 1
    y = y + below(3) - 1
    local cell = x * 20011 + y
    local count = (visits[cell] or 0) + 1
    visits[cell] = count
    if count == 1 then size = size + 1 end
    if count > most then most = count end
  end
  print(string.format("%d\n%d", size, most))
end

local function distinct_in_window(steps, width)
  local counts, size, recent, total = {}, 0, {}, 0
  for i = 0, steps - 1 do
    local id = below(20000) * 7919
    local count = counts[id]
    if count then counts[id] = count + 1 else counts[id], size = 1, size + 1 end
    if i >= width then
      local old = recent[i % width + 1]
      local left = counts[old] - 1
      if left == 0 then counts[old], size = nil, size - 1 else counts[old] = left end
    end
    recent[i % width + 1] = id
    total = total + size
  end
  print(string.format("%d", total))
end

walk(tonumber(arg[1]))
distinct_in_window(tonumber(arg[1]), 5000)
