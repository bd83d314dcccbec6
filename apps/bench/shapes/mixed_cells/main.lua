local floor = math.floor
local seed = 42

local function below(n)
  seed = (seed * 1664525 + 1013904223) % 2147483648
  return floor(seed / 256) % n
end

local type = type
local words = { "n/a", "total", "pending", "see the note" }

local function random_cell(index)
  local kind = below(10)
  if kind < 4 then return below(1000) end
  if kind < 6 then return below(1000) * 0.25 end
  if kind == 6 then return words[below(#words) + 1] end
  if kind == 7 then return below(2) == 0 end
  if kind == 8 and index > 0 then return { target = below(index) + 1 } end
  return nil
end

local function amount(cells, cell)
  if cell == nil then return 0 end
  local kind = type(cell)
  if kind == "number" then return cell end
  if kind == "string" then return #cell end
  if kind == "boolean" then return cell and 1 or 0 end
  return amount(cells, cells[cell.target])
end

local cells, count, total, pending = {}, 10000, 0.0, 0
for i = 1, count do cells[i] = random_cell(i - 1) end
for _ = 1, tonumber(arg[1]) do
  for _ = 1, 200 do
    local index = below(count)
    cells[index + 1] = random_cell(index)
  end
  for i = 1, count do
    local cell = cells[i]
    total = total + amount(cells, cell)
    if cell == "pending" then pending = pending + 1 end
  end
end
print(string.format("%d\n%d", floor(total), pending))
