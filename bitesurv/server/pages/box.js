// Draws the box around the insect that the model judged.

function svgElement(tag, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  made.append(...children);
  return made;
}

/**
 * Returns a function that draws a box on the image, or takes it away. The drawing has the image's
 * proportions, so that the browser fits both alike into the place that the style gives them.
 */
export function boxOn(image) {
  // A dark outline under a bright one shows on any background.
  const outlines = [svgElement("rect"), svgElement("rect")];
  const drawing = svgElement("svg", ...outlines);
  drawing.classList.add("box");
  Object.assign(drawing, { role: "img", ariaLabel: "A box around the insect that was judged" });
  image.parentElement.append(drawing);
  let box = null;

  function draw() {
    const { complete, naturalWidth: width, naturalHeight: height } = image;
    if (drawing.toggleAttribute("hidden", !(box && complete && width))) return;
    drawing.setAttribute("viewBox", `0 0 ${width} ${height}`);
    const shares = { x: box.xmin, y: box.ymin, width: box.xmax - box.xmin, height: box.ymax - box.ymin };
    for (const outline of outlines) {
      for (const [name, share] of Object.entries(shares)) outline.setAttribute(name, `${100 * share}%`);
    }
  }

  image.addEventListener("load", draw);
  draw();
  return (wanted) => {
    box = wanted;
    draw();
  };
}

/** Returns a note if the photo shows more than one insect, or else null. */
export const severalInsects = ({ insects }) => (insects > 1 ? `${insects} insects; the clearest was judged` : null);
