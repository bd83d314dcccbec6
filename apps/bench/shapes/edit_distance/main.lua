local floor = math.floor
local seed = 42

local function below(n)
  seed = (seed * 1664525 + 1013904223) % 2147483648
  return floor(seed / 256) % n
end

local byte, min = string.byte, math.min

local function random_word()
  local letters = {}
  for i = 1, 4 + below(9) do
    local at = below(12) + 1
    letters[i] = ("etaoinshrdlu"):sub(at, at)
  end
  return table.concat(letters)
end

local function distance(a, b)
  local row = {}
  for j = 0, #b do row[j + 1] = j end
  for i = 1, #a do
    local diagonal, letter = row[1], byte(a, i)
    row[1] = i
    for j = 1, #b do
      local replaced = diagonal + (letter == byte(b, j) and 0 or 1)
      diagonal = row[j + 1]
      row[j + 1] = min(replaced, diagonal + 1, row[j] + 1)
    end
  end
  return row[#b + 1]
end

local words, sum = {}, 0
for i = 1, 500 do words[i] = random_word() end
for _ = 1, tonumber(arg[1]) do
  local query, best, least = random_word(), 0, 1000
  for i = 1, #words do
    local edits = distance(query, words[i])
    if edits < least then best, least = i - 1, edits end
  end
  sum = (sum * 31 + best + least) % 1000003
end
print(string.format("%d", sum))
