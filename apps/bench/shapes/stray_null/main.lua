local floor = math.floor
local seed = 42

local function below(n)
  seed = (seed * 1664525 + 1013904223) % 2147483648
  return floor(seed / 256) % n
end

local function clamp(value, low, high)
  if value < low then return low elseif value > high then return high end
  return value
end

local Smoother, Limiter = {}, {}
Smoother.__index, Limiter.__index = Smoother, Limiter

function Smoother:apply(value)
  self.level = floor((self.level * 7 + value) / 8)
  return self.level
end

function Limiter:apply(value)
  local last = self.last
  if last then value = clamp(value, last - 40, last + 40) end
  self.last = value
  return value
end

local function filtered(readings, filter)
  local out = {}
  for i = 1, #readings do
    local reading = readings[i]
    out[i] = reading and filter:apply(reading)
  end
  return out
end

local readings, total = {}, 0
for i = 0, 19999 do readings[i + 1] = i % 7001 ~= 7000 and below(1000) end
for pass = 0, tonumber(arg[1]) - 1 do
  readings[pass % 7000 + 1] = below(1000)
  local signal = readings
  for _, filter in ipairs({ setmetatable({}, Limiter), setmetatable({ level = 0 }, Smoother) }) do
    signal = filtered(signal, filter)
  end
  for i = 1, #signal do total = total + (signal[i] or 0) end
end
print(string.format("%d\n%d", total, floor(clamp(total * 0.5, 0.0, 1000.0))))
