import ij.IJ;
import ij.ImagePlus;
import ij.measure.Calibration;
import ij.process.ImageProcessor;
import java.io.PrintWriter;

/** Writes what ImageJ sees in each FILE to FILE.seen, with tabs between the values of a line. */
class OpenInImageJ {
    public static void main(String[] files) throws Exception {
        for (String file : files) {
            ImagePlus image = IJ.openImage(file);
            Calibration size = image.getCalibration();
            try (PrintWriter out = new PrintWriter(file + ".seen", "UTF-8")) {
                out.println(image.getNSlices() + "\t" + image.getNChannels());
                out.println(size.pixelDepth + "\t" + size.pixelHeight + "\t" + size.pixelWidth);
                out.println(size.getZUnit() + "\t" + size.getYUnit() + "\t" + size.getXUnit());
                double low = image.getDisplayRangeMin(), high = image.getDisplayRangeMax();
                if (image.isComposite()) {
                    low = image.getLuts()[0].min;
                    high = image.getLuts()[0].max;
                }
                out.println(size.getCValue(low) + "\t" + size.getCValue(high));
                for (int page = 1; page <= image.getStackSize(); page++) {
                    ImageProcessor pixels = image.getStack().getProcessor(page);
                    out.print(image.getStack().getSliceLabel(page));
                    for (int at = 0; at < pixels.getPixelCount(); at++) {
                        boolean rgb = image.getBitDepth() == 24;
                        double value = rgb ? pixels.get(at) & 0xffffff : pixels.getf(at);
                        out.print("\t" + size.getCValue(value));
                    }
                    out.println();
                }
            }
        }
    }
}
