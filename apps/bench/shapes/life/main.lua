local floor = math.floor
local seed = 42

local function below(n)
  seed = (seed * 1664525 + 1013904223) % 2147483648
  return floor(seed / 256) % n
end

local World = {}
World.__index = World

function World.new(side)
  local rows = {}
  for y = 1, side do
    rows[y] = {}
    for x = 1, side do rows[y][x] = below(3) == 0 end
  end
  return setmetatable({ side = side, rows = rows }, World)
end

function World:wrap(n)
  if n < 1 then return self.side end
  return n > self.side and 1 or n
end

function World:neighbours(x, y)
  local count = 0
  for dy = -1, 1 do
    local row = self.rows[self:wrap(y + dy)]
    for dx = -1, 1 do
      if (dx ~= 0 or dy ~= 0) and row[self:wrap(x + dx)] then count = count + 1 end
    end
  end
  return count
end

function World:step()
  local rows, population = {}, 0
  for y = 1, self.side do
    local row = {}
    for x = 1, self.side do
      local count = self:neighbours(x, y)
      local alive = count == 3 or (count == 2 and self.rows[y][x])
      row[x] = alive
      if alive then population = population + 1 end
    end
    rows[y] = row
  end
  self.rows = rows
  return population
end

local world, total = World.new(96), 0
for _ = 1, tonumber(arg[1]) do total = total + world:step() end
print(string.format("%d", total))
