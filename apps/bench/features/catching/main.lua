local floor = math.floor
local seed = 42

local function below(n)
  seed = (seed * 1664525 + 1013904223) % 2147483648
  return floor(seed / 256) % n
end

local Account = {}
Account.__index = Account

function Account:withdraw(amount)
  if amount > self.balance then error({ missing = amount - self.balance }) end
  self.balance = self.balance - amount
end

function Account:deposit(amount)
  self.balance = self.balance + amount
end

local function transfer(payer, payee, amount)
  payer:withdraw(amount)
  payee:deposit(amount)
end

local accounts, refused, missing, finished = {}, 0, 0, 0
for i = 1, 100 do accounts[i] = setmetatable({ balance = 1000 }, Account) end
for _ = 1, tonumber(arg[1]) do
  local ok, problem = pcall(transfer, accounts[below(100) + 1], accounts[below(100) + 1], below(50))
  if not ok then refused, missing = refused + 1, missing + problem.missing end
  finished = finished + 1
end
print(string.format("%d\n%d\n%d", refused, missing, finished))
