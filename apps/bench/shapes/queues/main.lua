local floor = math.floor
local seed = 42

local function below(n)
  seed = (seed * 1664525 + 1013904223) % 2147483648
  return floor(seed / 256) % n
end

local Queue = {}
Queue.__index = Queue

function Queue.new()
  return setmetatable({ slots = {}, cap = 0, head = 0, count = 0 }, Queue)
end

function Queue:add(item)
  local count = self.count
  if count == self.cap then self:grow(item) end
  self.slots[(self.head + count) % self.cap + 1] = item
  self.count = count + 1
end

function Queue:take()
  local head = self.head + 1
  self.head, self.count = head % self.cap, self.count - 1
  return self.slots[head]
end

function Queue:grow(filler)
  local larger, count = {}, self.count
  for i = 1, count do larger[i] = self.slots[(self.head + i - 1) % count + 1] end
  for i = count + 1, count * 2 + 4 do larger[i] = filler end
  self.slots, self.cap, self.head = larger, count * 2 + 4, 0
end

local function flood_fill(side)
  local depth = {}
  for i = 0, side * side - 1 do
    local border = i < side or i >= side * (side - 1) or i % side == 0
    depth[i + 1] = (border or below(5) == 0) and -1 or 0
  end
  local steps, queue, total = { 1, -1, side, -side }, Queue.new(), 0
  local start = floor((side * side + side) / 2) + 1
  depth[start] = 1
  queue:add(start)
  while queue.count > 0 do
    local cell = queue:take()
    total = total + depth[cell]
    for s = 1, 4 do
      local near = cell + steps[s]
      if depth[near] == 0 then
        depth[near] = depth[cell] + 1
        queue:add(near)
      end
    end
  end
  return total
end

local function count_peaks(samples)
  local window, sum, peaks = Queue.new(), 0.0, 0
  for _ = 1, samples do
    local sample = below(1000) * 0.125
    window:add(sample)
    sum = sum + sample
    if window.count > 50 then sum = sum - window:take() end
    if sample > 1.5 * sum / window.count then peaks = peaks + 1 end
  end
  return peaks
end

local function schedule(jobs)
  local ready, order = Queue.new(), 0
  for id = 0, jobs - 1 do ready:add({ id = id, left = 1 + below(100) }) end
  while ready.count > 0 do
    local job = ready:take()
    job.left = job.left - 3
    if job.left > 0 then ready:add(job) else order = (order * 31 + job.id) % 1000003 end
  end
  return order
end

local depths, peaks, orders = 0, 0, 0
for _ = 1, tonumber(arg[1]) do
  depths = depths + flood_fill(100)
  peaks = peaks + count_peaks(10000)
  orders = orders + schedule(600)
end
print(string.format("%d\n%d\n%d", depths, peaks, orders))
