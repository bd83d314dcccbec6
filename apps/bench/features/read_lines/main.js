const input = require("fs").createReadStream(process.argv[2]);
let lines = 0, characters = 0, waited = 0;
require("readline")
  .createInterface({ input })
  .on("line", (line) => {
    lines++;
    characters += line.length;
    if (line.includes(" ERROR ")) waited += Number(line.substring(line.lastIndexOf("=") + 1));
  })
  .on("close", () => console.log(`${lines}\n${characters}\n${waited}`));
