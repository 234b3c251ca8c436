import ij.ImagePlus;
import ij.io.Opener;
import ij.process.ImageProcessor;

/** Prints what ImageJ finds in each file, one JSON object a line. */
public class ReadWithImageJ {
    public static void main(String[] paths) {
        for (String path : paths) {
            ImagePlus image = new Opener().openImage(path);
            StringBuilder samples = new StringBuilder();
            for (int plane = 1; plane <= image.getStackSize(); plane++) {
                ImageProcessor pixels = image.getStack().getProcessor(plane);
                for (int index = 0; index < pixels.getPixelCount(); index++) {
                    double value = image.getBitDepth() == 24 ? pixels.get(index) & 0xffffff : pixels.getf(index);
                    samples.append(samples.length() == 0 ? "" : ",").append(value);
                }
            }
            System.out.printf(
                "{\"samples\": [%s], \"czt\": [%s, %s, %s], \"pixel\": %s, \"unit\": \"%s\", \"label\": \"%s\", \"red\": %s}%n",
                samples, image.getNChannels(), image.getNSlices(), image.getNFrames(), image.getCalibration().pixelWidth,
                image.getCalibration().getUnit(), image.getStack().getShortSliceLabel(1),
                image.getBitDepth() == 24 ? 0 : image.getLuts()[0].getRed(255));
        }
    }
}
