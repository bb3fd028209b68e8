#!/usr/bin/env bash
# Makes the files beside it with the formats' own tools. It needs root, to mount two of the images.
set -euo pipefail
out=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export MTOOLS_SKIP_CHECK=1 LC_ALL=C.UTF-8

mkdir -p tree/notes mounted
seq 3000 > 'tree/notes/A long name, ü.txt'
echo small > tree/small.txt
seq 5000 5400 > gone.txt

for bits in 12 32; do
    mkfs.fat -C -F $bits -s 1 -n LABEL fat$bits.img $((bits == 12 ? 200 : 33300)) > /dev/null 2>&1
    mcopy -i fat$bits.img gone.txt ::hole
    mcopy -i fat$bits.img tree/small.txt ::
    mdel -i fat$bits.img ::hole
    # Without its hint at the next free cluster, FAT32 fills the hole too.
    [ $bits = 12 ] || printf '\xff\xff\xff\xff' | dd of=fat$bits.img bs=1 seek=1004 conv=notrunc status=none
    mcopy -si fat$bits.img tree/notes gone.txt ::
    mdel -i fat$bits.img ::gone.txt
done

fill_mounted() {
    cp -r tree/* gone.txt mounted
    sync -f mounted
    rm mounted/gone.txt
    umount mounted
}
truncate -s 3M exfat.img ext4.img
mkfs.exfat -b 4096 exfat.img > /dev/null
loop=$(losetup -f --show exfat.img)
mount.exfat-fuse "$loop" mounted > /dev/null
fill_mounted
losetup -d "$loop"
mkfs.ext4 -q -b 1024 -N 32 -O inline_data,^resize_inode ext4.img
mount -o loop ext4.img mounted
fill_mounted

cp gone.txt tree
mkfs.ext2 -q -b 1024 -N 32 -O ^resize_inode -d tree ext2.img 200 > /dev/null
debugfs -w -R 'rm gone.txt' ext2.img 2> /dev/null
rm tree/gone.txt

truncate -s 1536K ntfs.img
mkntfs -qQFC ntfs.img > /dev/null 2>&1
ntfs-3g -o compression,streams_interface=windows ntfs.img mounted
echo beside > mounted/host:stream
fill_mounted
# The table of capital letters and the log are most of the image, and are not read.
for record in 2 4 9 10; do
    for cluster in $(istat ntfs.img $record | grep -E '^[0-9 ]+$'); do
        [ "$cluster" = 0 ] || dd if=/dev/zero of=ntfs.img bs=4096 seek="$cluster" count=1 conv=notrunc status=none
    done
done

xorriso -as mkisofs -quiet -no-pad -R -J -o rock-ridge.iso tree 2> /dev/null
genisoimage -quiet -no-pad -J -o joliet.iso tree
for method in gzip lzo lz4 xz zstd; do mksquashfs tree $method.squashfs -quiet -no-progress -b 4096 -comp $method; done

truncate -s 400K gpt.img mbr.img
printf 'label: gpt\nfirst-lba: 34\nstart=64, size=400\n' | sfdisk -q gpt.img
printf 'start=2, size=8\nstart=20, size=700, type=5\nstart=22, size=8\nstart=64, size=400\n' | sfdisk -q mbr.img
for table in gpt mbr; do dd if=fat12.img of=$table.img seek=64 conv=notrunc status=none; done

for style in newc odc bin; do (cd tree && find notes small.txt | cpio -o --quiet -H $style) > $style.cpio; done
(cd tree && gcab -cz ../mszip.cab notes/* small.txt)
(cd tree && 7z a -bso0 -tzip -mm=PPMd ../ppmd.zip notes small.txt)
seq 15000 > many
zip -qj0 -s 64k split.zip many tree/small.txt
cp tree/notes/* lines
lzip -k lines
lz4 -q lines lines.lz4
brotli lines
compress -b 10 -c lines > lines.Z
xz --format=lzma --lzma1=lc=1,lp=2,pb=0,dict=64KiB -k lines

git init -q repository
(
    cd repository
    commit() { git add -A && git -c user.name=A -c user.email=a@example.org commit -qm "$1"; }
    cp ../gone.txt kept && GIT_COMMITTER_DATE='2020-01-01 12:00' commit first
    sed -i s/5200/changed/ kept && commit second
    git repack -adq
    cp .git/objects/pack/*.pack ../history.pack
)

sqlite3 rows.sqlite > /dev/null << 'END'
pragma page_size = 512; pragma secure_delete = off;
create table notes (id integer primary key, words, data); create index by_words on notes (words);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 40) insert into notes select i, 'row ' || i, -i from n;
insert into notes values (41, 'long', readfile('lines.lz')), (42, 'this row was deleted soon after', 1.5);
delete from notes where id = 42;
pragma journal_mode = wal;
insert into notes values (43, 'only in the log', readfile('lines.lz'));
delete from notes where id = 43;
.system cp rows.sqlite before.sqlite; cp rows.sqlite-wal rows.wal
END
mv before.sqlite rows.sqlite

printf 'P6 16 16 255\n' > ramp.ppm
seq 1000 | head -c 768 >> ramp.ppm
convert ramp.ppm PNG24:ramp.png
cjxl --quiet -d 0 --container=0 ramp.png bare.jxl 2> /dev/null
cjxl --quiet -d 0 --container=1 ramp.png boxed.jxl 2> /dev/null
convert ramp.png -quality 0 ramp.jp2
convert ramp.ppm \( ramp.ppm -set label kept \) \( ramp.ppm -flip -set label flipped \) -compress RLE layers.psd
convert ramp.ppm -flip flipped.png
img2webp -lossless -d 70 ramp.png -d 900 flipped.png -o played.webp > /dev/null 2>&1
avifenc --lossless ramp.png ramp.avif > /dev/null
convert -size 128x64 xc:red -fill blue -draw 'rectangle 64,0 127,63' PNG24:halves.png
avifenc --grid 2x1 halves.png grid.avif > /dev/null
heif-enc -q 30 halves.png ramp.png -o two.heic 2> /dev/null
printf '1\n00:00:00,000 --> 00:00:01,000\nspoken words\n' > words.srt
film() { ffmpeg -v error -loop 1 -i ramp.png -f lavfi -i sine=r=8000 -i words.srt -t 0.08 -map 0 -map 1 -bitexact "$@"; }
film -map 2 -c:v ffv1 -c:a flac -attach tree/small.txt -metadata:s:t mimetype=text/plain film.mkv
film -map 1 -map 2 -c:s mov_text film.mp4
film -c:v rawvideo -pix_fmt bgr24 -c:a pcm_u8 film.avi

openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=h -keyout - 2> /dev/null > certificate.pem
python3 "$out/tls.py"

tar -Scf - ./*.{img,iso,squashfs,cpio,cab,zip,pack,sqlite,wal,jxl,jp2,psd,webp,avif,heic} lines.* film.* split.z01 tls-* --transform 's,^\./,,' |
    xz -9 > "$out/made.tar.xz"
