local floor = math.floor
local seed = 42

local function below(n)
  seed = (seed * 1664525 + 1013904223) % 2147483648
  return floor(seed / 256) % n
end

local byte, char, sub = string.byte, string.char, string.sub
local words = { "ネコ", "ねこ", "東京タワー", "naïve", "γάτα", "кошка", "box", "プログラム", "言語", "café" }

-- LuaJIT has no utf8 library. Gives the code point at byte i and the next position.
local function decode(text, i)
  local a, b, c = byte(text, i, i + 2)
  if a < 0x80 then return a, i + 1 end
  if a < 0xe0 then return a % 32 * 64 + b % 64, i + 2 end
  return a % 16 * 4096 + b % 64 * 64 + c % 64, i + 3
end

local function characters(text, last)
  local count = 0
  for i = 1, last do
    local b = byte(text, i)
    if b < 0x80 or b >= 0xc0 then count = count + 1 end
  end
  return count
end

local function paragraph()
  local parts = {}
  for i = 1, 2000 do
    parts[2 * i - 1] = words[below(#words) + 1]
    parts[2 * i] = below(8) == 0 and "。" or " "
  end
  return table.concat(parts)
end

local function to_hiragana(text)
  local out, n, i = {}, 0, 1
  while i <= #text do
    local code, after = decode(text, i)
    n = n + 1
    if code >= 0x30a1 and code <= 0x30f6 then
      code = code - 0x60
      out[n] = char(0xe0 + floor(code / 4096), 0x80 + floor(code / 64) % 64, 0x80 + code % 64)
    else
      out[n] = sub(text, i, after - 1)
    end
    i = after
  end
  return table.concat(out)
end

local function wrap(text, columns)
  local lines, start, width, i = {}, 1, 0, 1
  while i <= #text do
    local code
    code, i = decode(text, i)
    width = width + (code >= 0x3000 and 2 or 1)
    if width >= columns and (code == 0x20 or code == 0x3002) then
      lines[#lines + 1] = sub(text, start, i - 1)
      start, width = i, 0
    end
  end
  lines[#lines + 1] = sub(text, start)
  return lines
end

local line_count, sum = 0, 0
for _ = 1, tonumber(arg[1]) do
  for _, line in ipairs(wrap(to_hiragana(paragraph()), 60)) do
    local found = line:find("ねこ", 1, true)
    line_count = line_count + 1
    sum = (sum * 31 + characters(line, #line) + (found and characters(line, found - 1) or -1)) % 1000003
  end
end
print(string.format("%d\n%d", line_count, sum))
