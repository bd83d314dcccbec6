local floor = math.floor
local seed = 42

local function below(n)
  seed = (seed * 1664525 + 1013904223) % 2147483648
  return floor(seed / 256) % n
end

local function moved(ball)
  local position, v = ball.position, ball.velocity
  local to = { x = position.x + v.x, y = position.y + v.y }
  if to.x < 0 or to.x >= 200 then
    return { position = position, velocity = { x = -v.x, y = v.y }, bounces = ball.bounces + 1 }
  elseif to.y < 0 or to.y >= 200 then
    return { position = position, velocity = { x = v.x, y = -v.y }, bounces = ball.bounces + 1 }
  end
  return { position = to, velocity = v, bounces = ball.bounces }
end

local balls, meetings, bounces = {}, 0, 0
for i = 1, 1000 do
  local position = { x = below(200), y = below(200) }
  balls[i] = { position = position, velocity = { x = 1 + below(5), y = 1 + below(5) }, bounces = 0 }
end
for _ = 1, tonumber(arg[1]) do
  local target = balls[1].position
  for i = 1, #balls do
    local ball = moved(balls[i])
    balls[i] = ball
    if ball.position.x == target.x and ball.position.y == target.y then meetings = meetings + 1 end
  end
end
for i = 1, #balls do bounces = bounces + balls[i].bounces end
print(string.format("%d\n%d", meetings, bounces))
